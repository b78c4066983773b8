/*
 * Times workloads on one side, as the driver commands on stdin. Each command gets a line of JSON.
 *   prepare SPEC           sets a workload up and runs it once
 *   run LEAD START END     warms up from LEAD and measures from START to END, in monotonic ns
 *   bypass yes|no          checks the result, and then goes round a preloaded library or through it
 *   finish                 checks the result and frees the workload
 *   linger COUNT SPEC      opens connections that each run the workload once, and then stay idle
 */
#include "tests/bench/workload.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_SAMPLES = 1 << 17, FEWEST_SAMPLES = 3 };

static struct spec spec;
static struct workload *workload;
static float samples[MOST_SAMPLES]; /* the latest, in microseconds a job */

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("error: ");
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    exit(1);
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void sleep_until(int64_t moment)
{
    struct timespec time = {moment / 1000000000, moment % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
}

static int compare_samples(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Runs one sample's jobs, after the pause if there is one. Returns how long they took. */
static int64_t take_sample(int64_t *due)
{
    if (spec.reconnect) {
        workload_destroy(workload);
        side_close();
    }
    if (spec.period_us)
        sleep_until(*due += spec.period_us * INT64_C(1000));
    int64_t begun = now();
    if (spec.reconnect) {
        side_open();
        workload = workload_create(&spec);
    }
    workload_run(workload);
    return now() - begun;
}

static void run(char *moments)
{
    int64_t due = strtoll(moments, &moments, 10), start = strtoll(moments, &moments, 10);
    int64_t end = strtoll(moments, nullptr, 10), count = 0, busy = 0;
    sleep_until(due);
    while (now() < start)
        take_sample(&due);
    int64_t cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    while (count < FEWEST_SAMPLES || now() < end) {
        int64_t taken = take_sample(&due);
        samples[count++ % MOST_SAMPLES] = (float)taken / 1e3F / (float)spec.burst;
        busy += taken;
    }
    double seconds = (double)(now() - start) / 1e9, jobs = (double)(count * spec.burst);
    cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    size_t kept = count < MOST_SAMPLES ? count : MOST_SAMPLES;
    qsort(samples, kept, sizeof *samples, compare_samples);
    printf("{\"rate\": %g, \"mean_us\": %g, \"p50_us\": %g, \"p99_us\": %g, \"cpu_us\": %g}\n",
           jobs / seconds, (double)busy / 1e3 / jobs, samples[kept / 2], samples[kept * 99 / 100],
           (double)cpu / 1e3 / jobs);
}

static void prepare(char *description)
{
    spec = spec_parse(description);
    workload = workload_create(&spec);
    workload_run(workload);
    int64_t first_result_ns = now();
    workload_refill(workload); /* so that this result cannot pass for the timed ones */
    printf("{\"first_result_ns\": %" PRId64 "}\n", first_result_ns);
}

static void bypass(const char *answer)
{
    workload_check(workload);
    workload_bypass(workload, *answer == 'y');
    workload_refill(workload); /* so that one way's result cannot pass for the other's */
    puts("{}");
}

static void finish(void)
{
    workload_check(workload);
    workload_destroy(workload);
    workload = nullptr;
    puts("{}");
}

static void linger(char *text)
{
    long count = strtol(text, &text, 10);
    struct spec each = spec_parse(text);
    for (long i = 0; i < count; i++) {
        if (i) /* the first is main's */
            side_open();
        workload_check(workload_create(&each));
    }
    puts("{}");
}

int main(void)
{
    char line[512];
    setvbuf(stdout, nullptr, _IOLBF, 0);
    side_open();
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + strcspn(line, " \n");
        if (*rest)
            *rest++ = 0;
        if (!strcmp(line, "prepare") && !workload)
            prepare(rest);
        else if (!strcmp(line, "run") && workload)
            run(rest);
        else if (!strcmp(line, "bypass") && workload)
            bypass(rest);
        else if (!strcmp(line, "finish") && workload)
            finish();
        else if (!strcmp(line, "linger"))
            linger(rest);
        else
            die("unexpected command: %s", line);
    }
    side_close();
    return 0;
}
