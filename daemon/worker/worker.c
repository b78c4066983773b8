/* A worker's life: it opens its device, then turns one loop over its rings and sockets. */
#include "daemon/worker/worker.h"

#include "daemon/capture.h"
#include "daemon/log.h"
#include "daemon/platform/process.h"
#include "daemon/platform/sandbox.h"
#include "daemon/worker/compile.h"
#include "daemon/worker/connection.h"
#include "daemon/worker/meter.h"
#include "daemon/worker/self_test.h"
#include "daemon/worker/sweeper.h"
#include "proto/spin.h"

#include <stdlib.h>

enum {
    SOCKET_PERIOD_NS = 50000, /* a look at the sockets costs as much as two jobs */
    SOCKET_LIVELY_NS = 200000,
    IDLE_SPIN_NS = 200000,
    /* Nothing wakes us when a GPU finishes. After this long, looking each millisecond loses 2%. */
    DEVICE_SPIN_NS = 50000000,
    MOVE_PERIOD_NS = 10000000,
    TIDY_DELAY_MS = 1000,
    MOST_TIDY_DELAYS = 5,
    MOST_SPARE_BYTES = 256 << 20
};

struct worker_state worker;
static uv_timer_t nap_timer, tidy_timer, finish_timer;
static bool is_finishing;

msgpack_packer *worker_message(const char *method)
{
    return wire_notification(link_writer(), method, 1);
}

void worker_tell(void)
{
    link_send(&worker.control, link_writer());
}

static void configure(uint64_t print_bytes, bool is_group)
{
    struct error error;
    if ((print_bytes && worker.backend->size_print_buffer &&
         !worker.backend->size_print_buffer(print_bytes, &error)) ||
        (is_group && !runners_open_all(&error)))
        ending_give_up(&error);
}

/* Silence tells the supervisor of a stuck GPU. A user's own kernels have deadlines instead. */
static void answer_probe(uint64_t patience_ms)
{
    enum { BUSY_DEVICE_PATIENCES = 20 }; /* a job may well wait for a GPU that finishes others */
    bool watches_jobs = worker.backend && worker.backend->is_accelerator && !worker.is_private;
    uint64_t now_ns = os_now_ns(), limit_ns = patience_ms * 1000000;
    if (now_ns - worker.last_runner_ns < limit_ns)
        limit_ns *= BUSY_DEVICE_PATIENCES;
    for (const struct connection *each = connections; each && watches_jobs; each = each->next)
        if (each->flight_count && each->flights[each->first_flight].is_counted &&
            now_ns - each->counters->busy_since_ns > limit_ns)
            return;
    msgpack_pack_nil(worker_message("alive"));
    worker_tell();
}

static void end_with_jobs_running(uv_timer_t *)
{
    ending_with_daemon();
}

static void finish_within(uint64_t timeout_ms)
{
    is_finishing = true;
    uv_timer_init(uv_default_loop(), &finish_timer);
    uv_timer_start(&finish_timer, end_with_jobs_running, timeout_ms, 0);
}

static void obey(msgpack_object_str method, const msgpack_object *params)
{
    if (wire_equals(method, "adopt"))
        connection_adopt(params[0].via.u64, params[1].via.i64, params[2], params[3].via.bin,
                         params[4].via.u64);
    else if (wire_equals(method, "probe"))
        answer_probe(params[0].via.u64);
    else if (wire_equals(method, "kick"))
        connection_kick(params[0].via.u64, params[1].via.str);
    else if (wire_equals(method, "finish"))
        finish_within(params[0].via.u64);
    else if (wire_equals(method, "answer") && params[0].via.i64 < 0)
        compile_own_take_answer((int)(-1 - params[0].via.i64), params[1].via.bin);
    else if (wire_equals(method, "answer"))
        connection_take_answer(params[0].via.u64, params[1].via.bin);
    else if (wire_equals(method, "configure"))
        configure(params[0].via.u64, params[1].via.u64);
    else if (wire_equals(method, "end"))
        ending_as_told(params[0].via.str, params[1]);
}

static void control_changed(struct link *control)
{
    struct message message;
    struct error error;
    ptrdiff_t length;
    while ((length = link_peek(control, &message, &error)) > 0) {
        obey(message.method, message.params.ptr);
        link_consume(control, (size_t)length);
    }
    if (length < 0 || control->ended)
        ending_with_daemon();
}

static void tidy(uv_timer_t *)
{
    static int delays;
    /* Unpinning and trimming wait for every running kernel, and hold up all others meanwhile. */
    delays = worker.is_private || meter_spare_bytes() < MOST_SPARE_BYTES ? 0 : delays + 1;
    if (connections_have_work() && delays < MOST_TIDY_DELAYS) {
        worker_tidy_later();
        return;
    }
    delays = 0;
    meter_note_trimmed();
    buffers_tidy();
}

void worker_tidy_later(void)
{
    if (worker.backend->is_accelerator && !uv_is_active((uv_handle_t *)&tidy_timer)) {
        uv_update_time(uv_default_loop());
        uv_timer_start(&tidy_timer, tidy, TIDY_DELAY_MS, 0);
    }
}

static void end_nap(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

/* Clients that yield get no turn on this thread's processor, so in a crowd it moves round. */
static void spread_the_burden(uint64_t now_ns)
{
    static uint64_t last_move_ns;
    if (now_ns - last_move_ns < MOVE_PERIOD_NS || connections_active() < 2)
        return;
    last_move_ns = now_ns;
    machine_move_if_crowded(connections_active());
}

[[noreturn]] static void serve(void)
{
    uv_loop_t *loop = uv_default_loop();
    uint64_t last_progress = 0, last_look = 0;
    bool is_crowded = false;
    for (struct error error;;) {
        uint64_t now = worker.now_ns = os_now_ns();
        if (connections_advance())
            last_progress = now;
        bool device_is_busy = worker.backend->is_accelerator && connections_have_work();
        enum load load = runners_load();
        if (worker.backend->tick &&
            !worker.backend->tick(now, !load && device_is_busy ? LANE_LOAD : load, &error))
            ending_after_fault(&error);
        spread_the_burden(now);
        uint64_t quiet = now - last_progress;
        if (quiet < (device_is_busy ? DEVICE_SPIN_NS : IDLE_SPIN_NS)) {
            /* A device's short job needs no other process to run, so it is never yielded for. */
            if (quiet > (device_is_busy ? SPIN_BUSY_NS : 0))
                spin_step(&is_crowded, quiet);
            if (now - last_look > SOCKET_PERIOD_NS ||
                now - worker.last_socket_ns < SOCKET_LIVELY_NS) {
                uv_run(loop, UV_RUN_NOWAIT);
                last_look = now;
            }
        } else if (connections_fall_asleep()) {
            if (is_finishing && !connections_have_work())
                ending_with_daemon();
            uv_update_time(loop);
            if (device_is_busy)
                uv_timer_start(&nap_timer, end_nap, 1, 0);
            uv_run(loop, UV_RUN_ONCE);
            last_look = os_now_ns();
        } else {
            last_progress = now;
        }
    }
}

/* Rule: a GPU that is present but unusable is an error, never a quiet move to the CPU. */
static bool choose_backend(struct options *options, struct error *error)
{
    char *spec = options->devices[0];
    int count = 0;
    worker.backend = &cpu_backend;
    if (!strcmp(spec, "cpu"))
        return true;
    bool is_auto = !strcmp(spec, "auto"), counted = cuda_count_devices(options, &count, error);
    if (!counted && machine_has_nvidia_gpu()) {
        if (is_auto)
            error_prefix(error, "this machine has an NVIDIA GPU that cannot be used (to run "
                                "without it, give --devices cpu)");
        return false;
    }
    if (!counted && !is_auto) {
        error_prefix(error, "this machine has no NVIDIA GPU (for the CPU, give --devices cpu)");
        error->status = GPUC_E_NOT_FOUND; /* which stops the daemon: trying again cannot help */
        return false;
    }
    if (is_auto) {
        snprintf(spec, DEVICE_SPEC_BYTES, "%s", count ? "0" : "cpu");
        msgpack_pack_int(worker_message("found"), count);
        worker_tell();
    }
    if (count)
        worker.backend = &cuda_backend;
    return true;
}

/* On a GPU, a private worker has entered its sandbox before the driver started. */
static bool open_device(struct options *options, struct error *error)
{
    if (options->pci) /* the sandbox will hide where that is */
        machine_run_beside(options->pci);
    if (!choose_backend(options, error))
        return false;
    worker.backend = meter_wrap(worker.backend);
    return worker.backend->open(options, &worker.description, error) &&
           (!worker.is_private || worker.backend->is_accelerator ||
            sandbox_enter((const char *[]){nullptr}, false, error));
}

static bool attach(const struct options *options)
{
    os_handle shared[MOST_SHARED];
    process_close_inherited(options->is_private ? 1 : 2);
    if (options->is_private)
        sandbox_prepare();
    link_init(&worker.control, uv_default_loop(), LINK_TO_SUPERVISOR, control_changed);
    if (!process_attach_worker(&worker.control.pipe, shared) ||
        !(worker.board = os_shared_map(shared[0], sizeof *worker.board, false)))
        return false;
    os_close(shared[0]);
    if (options->is_private) {
        ledger_column = FIRST_WORKER_COLUMN;
        ledger = &worker.board->own_ledger;
        return true;
    }
    ledger_column = options->ledger_column;
    ledger = os_shared_map(shared[1], sizeof *ledger, false);
    os_close(shared[1]);
    return ledger;
}

int worker_main(const struct options *given)
{
    static struct options options;
    struct error error;
    options = *given;
    if (!attach(&options)) {
        log_line(LOG_ERROR, "`gpud worker` is for gpud itself to run");
        return 2;
    }
    worker.is_private = options.is_private;
    uv_timer_init(uv_default_loop(), &nap_timer);
    uv_timer_init(uv_default_loop(), &tidy_timer);
    link_set_reading(&worker.control, true);
    if ((worker.is_private && !capture_begin(&error)) || !open_device(&options, &error) ||
        !runners_open(&error) || !self_test(&error))
        ending_give_up(&error);
    /* A private worker's memory is measured from outside, so it must be gone when free returns. */
    if (!worker.is_private && !sweeper_start(&error))
        ending_give_up(&error);
    msgpack_packer *packer = worker_message("ready");
    msgpack_pack_map(packer, 3);
    pack_text_field(packer, "pci", worker.description.pci);
    pack_text_field(packer, "name", worker.description.name);
    pack_text_field(packer, "uuid", worker.description.uuid);
    worker_tell();
    serve();
}
