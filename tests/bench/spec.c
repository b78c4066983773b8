/* Reads a workload's description. */
#include "tests/bench/spec.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *const routine_names[] = {"gemm", "gemv", "symm", "symv", "syrk", "ger",
                                     "trsm", "axpy", "scal", "dot",  "nrm2", "copy",
                                     "fft",  "ifft", "rfft", "fft2", "fft3", "memcpy",
                                     "neg",  "exp",  "add",  "mul",  "div",  nullptr};
static const char *const type_names[] = {"s", "d", "c", "z", "f16", "bf16", "tf32", nullptr};
static const char *const memory_names[] = {"device", "host", "own", nullptr};
static const char *const copying_names[] = {"none", "inputs", "both", nullptr};
static const char *const transpose_names[] = {"nn", "tn", "nt", "tt", nullptr};

static int choose(const char *value, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (!strcmp(value, names[i]))
            return i;
    die("unknown name: %s", value);
}

static int number(const char *value)
{
    char *end;
    long result = strtol(value, &end, 10);
    if (end == value || *end || result < 0 || result > INT_MAX)
        die("not a count: %s", value);
    return (int)result;
}

static void set(struct spec *spec, const char *key, const char *value)
{
    if (!strcmp(key, "routine")) {
        spec->solve = !strcmp(value, "cg");
        spec->call.routine = spec->solve ? GEMV : choose(value, routine_names);
    } else if (!strcmp(key, "type")) {
        spec->call.type = choose(value, type_names);
    } else if (!strcmp(key, "m")) {
        spec->call.m = number(value);
    } else if (!strcmp(key, "n")) {
        spec->call.n = number(value);
    } else if (!strcmp(key, "k")) {
        spec->call.k = number(value);
    } else if (!strcmp(key, "batch")) {
        spec->call.batch = number(value);
    } else if (!strcmp(key, "transpose")) {
        spec->call.transpose_x = choose(value, transpose_names) & 1;
        spec->call.transpose_y = choose(value, transpose_names) & 2;
    } else if (!strcmp(key, "memory")) {
        spec->input_memory = spec->output_memory = choose(value, memory_names);
    } else if (!strcmp(key, "output_memory")) {
        spec->output_memory = choose(value, memory_names);
    } else if (!strcmp(key, "copying")) {
        spec->copying = choose(value, copying_names);
    } else if (!strcmp(key, "burst")) {
        spec->burst = number(value);
    } else if (!strcmp(key, "period_us")) {
        spec->period_us = number(value);
    } else if (!strcmp(key, "outputs")) {
        spec->outputs = number(value);
    } else if (!strcmp(key, "ballast")) {
        spec->ballast = number(value);
    } else if (!strcmp(key, "reconnect")) {
        spec->reconnect = number(value);
    } else if (!strcmp(key, "crowded")) {
        spec->crowded = number(value);
    } else if (!strcmp(key, "seed")) {
        spec->seed = number(value);
    } else {
        die("unknown key: %s", key);
    }
}

struct spec spec_parse(char *text)
{
    struct spec spec = {.call = {.m = 1, .n = 1, .k = 1, .batch = 1}, .burst = 1, .outputs = 1};
    for (char *word = strtok(text, " \n"); word; word = strtok(nullptr, " \n")) {
        char *value = strchr(word, '=');
        if (!value)
            die("not key=value: %s", word);
        *value = 0;
        set(&spec, word, value + 1);
    }
    /* Values that stay finite and normal however often the job repeats. */
    spec.call.alpha = spec.call.routine == SCAL ? -1 : 0.5;
    return spec;
}
