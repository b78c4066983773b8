/*
 * Starts each connection's messages in order, and finishes them in order. A message that cannot
 * start yet stays where it is, and is decoded again when it can.
 */
#include "daemon/methods.h"
#include "daemon/worker/connection.h"
#include "daemon/worker/worker.h"
#include "proto/column_major.h"

#include <stdlib.h>
#include <utlist.h>

enum {
    MESSAGES_PER_TURN = 8,
    MOST_LANE_JOBS_ON_RUNNER = 8, /* in a row */
    RING_AWAKE_NS = 2000000,
    MOST_UNREAD_BYTES = 1 << 20
};

/* Calls that wait for the whole device then have little to wait for. */
constexpr double MOST_WORK_IN_FLIGHT = 10 * LONG_WORK;

enum outcome { STARTED, BLOCKED };

static struct connection *active; /* not those in line: every job would pay to look at them all */
static size_t active_count, flights;
static char ring_copy[RING_MESSAGE_BYTES]; /* of the message that is being started */

static void enlist(struct connection *connection)
{
    if (!connection->is_active)
        DL_APPEND2(active, connection, prev_active, next_active);
    active_count += !connection->is_active;
    connection->is_active = true;
}

void connection_activate(struct connection *connection)
{
    connection->needs_attention = true;
    connection->last_message_ns = os_now_ns();
    if (connection->ring && !connection->ring_is_awake) {
        connection->ring_is_awake = true;
        ring_wake_up(connection->ring);
    }
    enlist(connection);
}

static void deactivate(struct connection *connection)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the list */
    DL_DELETE2(active, connection, prev_active, next_active);
    active_count--;
    connection->is_active = false;
}

size_t connections_active(void)
{
    return active_count + lines_waiting();
}

bool connections_have_work(void)
{
    return flights;
}

/* Finishing */

static void report(struct connection *connection, const struct flight *flight,
                   const struct error *error)
{
    counter_add(&connection->counters->errors, 1);
    if (flight->is_request) {
        wire_error(link_writer(), flight->id, error);
        link_send(&connection->link, link_writer());
    } else if (!connection->held_error) {
        connection->held_error = malloc(sizeof *error);
        if (connection->held_error)
            *connection->held_error = *error;
        else
            connection->link.broken = true;
        if (connection->ring)
            ring_set_failed(connection->ring, true);
    }
    connection->needs_attention = true;
}

static void finish(struct connection *connection, const struct flight *flight,
                   const struct error *failure)
{
    static struct error error;
    if (!failure && flight->is_counted) {
        counter_add(&connection->counters->jobs, 1);
        counter_add(&worker.board->total.jobs, 1);
    }
    if (flight->conclude && !flight->conclude(connection, flight, !failure, &error) && !failure)
        failure = &error;
    if (failure) {
        report(connection, flight, failure);
    } else if (flight->is_request && !flight->conclude) {
        msgpack_pack_array(reply_begin(flight), 0);
        reply_send(connection, flight);
    }
    connection->needs_attention |= flight->is_request;
}

static void publish_position(struct connection *connection, uint32_t position)
{
    if (connection->ring)
        ring_finish(connection->ring, position);
}

static bool retire(struct connection *connection)
{
    struct runner *runner = connection->runner;
    uint32_t done =
        runner ? runner_completed(runner) : worker.backend->lane_finished(connection->lane_block);
    const struct flight *last = nullptr;
    while (connection->flight_count) {
        const struct flight *flight = &connection->flights[connection->first_flight];
        if ((int32_t)(done - flight->ticket) < 0)
            break;
        finish(connection, flight, runner ? runner_failure(runner, flight->ticket) : nullptr);
        connection->work_in_flight -= flight->work;
        connection->first_flight = (connection->first_flight + 1) % RUNNER_DEPTH;
        connection->flight_count--;
        flights--;
        last = flight;
    }
    if (!last)
        return false;
    publish_position(connection, last->ring_end);
    connection_note_flights(connection);
    if (runner)
        worker.last_runner_ns = worker.now_ns;
    if (connection->blocker == BY_OWN_WORK)
        connection->blocker = NOT_BLOCKED;
    if (!connection->flight_count) {
        if (runner)
            runner_release(runner);
        connection->runner = nullptr;
        connection->lane_block = -1;
        connection->work_in_flight = 0;
        connection->first_flight = 0; /* so that a client with one job at a time uses one line */
    }
    return true;
}

/* Starting */

static bool is_alone(void)
{
    return connections_active() == 1;
}

static enum outcome await_own_work(struct connection *connection)
{
    connection->blocker = BY_OWN_WORK;
    return BLOCKED;
}

/* The next flight's place. Copy the call's there first: after a post, the copy would stall. */
static struct flight *next_flight(struct call *call)
{
    struct connection *connection = call->connection;
    uint32_t index = (connection->first_flight + connection->flight_count) % RUNNER_DEPTH;
    connection->flights[index] = call->flight;
    return &connection->flights[index];
}

static enum outcome take_off(struct connection *connection, struct flight *flight, uint32_t ticket)
{
    flight->ticket = ticket;
    connection->flight_count++;
    connection->work_in_flight += flight->work;
    flights++;
    if (connection->flight_count == 1)
        connection_note_flights(connection);
    counter_set(&connection->counters->queued, connection->flight_count);
    if (flight->is_barrier)
        connection->blocker = BY_OWN_WORK;
    return STARTED;
}

/* Ends a message that needs no device. Its error waits its turn behind those in flight. */
static enum outcome settle(struct call *call, bool succeeded)
{
    if (call->connection->flight_count)
        return await_own_work(call->connection);
    if (!succeeded)
        report(call->connection, &call->flight, &call->error);
    call->connection->needs_attention |= call->flight.is_request;
    publish_position(call->connection, call->flight.ring_end);
    return STARTED;
}

static enum outcome await_turn(struct call *call, enum line line)
{
    if (call->connection->flight_count)
        return await_own_work(call->connection);
    line_join(call, line);
    return BLOCKED;
}

static bool has_runner(struct call *call, enum line line)
{
    struct connection *connection = call->connection;
    if (!connection->flight_count)
        return line_admits(call, line) &&
               (connection->runner = runner_acquire(connection->link.payer, line == LONG_LINE));
    return connection->runner && line_is_empty(SHORT_LINE) && line_is_empty(LONG_LINE) &&
           (line == SHORT_LINE || line_lets_go_long(connection)) &&
           (connection->flight_count < 2 || connection->work_in_flight < MOST_WORK_IN_FLIGHT);
}

/* prepare makes the payload. It is put off until here because a blocked call would drop it. */
static enum outcome post_to_runner(struct call *call, bool (*prepare)(struct call *))
{
    struct connection *connection = call->connection;
    enum line line = call->flight.work > LONG_WORK ? LONG_LINE : SHORT_LINE;
    if (!has_runner(call, line))
        return await_turn(call, line);
    if (prepare && !prepare(call)) {
        if (!connection->flight_count) {
            runner_release(connection->runner);
            connection->runner = nullptr;
        }
        return settle(call, false);
    }
    call->flight.payload = call->task.payload;
    connection->lane_jobs_on_runner =
        call->task.is_lane_job ? connection->lane_jobs_on_runner + 1 : 0;
    return take_off(connection, next_flight(call),
                    runner_post(connection->runner, &call->task, is_alone()));
}

static bool is_better_on_a_stream(const struct connection *connection, const struct lane_job *job)
{
    /* Long jobs leave the crew no room, and a block that works on alone holds the others up. */
    if (job->flags & LANE_HEAVY && runners_load() == LONG_LOAD)
        return true;
    /* A change of path waits, which costs more than a few launches unless those have to queue. */
    return connection->runner && connection->lane_jobs_on_runner < MOST_LANE_JOBS_ON_RUNNER &&
           (runners_load() != LONG_LOAD || runner_is_for_long(connection->runner));
}

static enum outcome post_to_lane(struct call *call, const struct lane_request *request)
{
    struct connection *connection = call->connection;
    if (is_better_on_a_stream(connection, &request->job)) {
        call->task.is_lane_job = true;
        call->task.for_lane = *request;
        call->task.payload = nullptr;
        return post_to_runner(call, nullptr);
    }
    struct flight *flight = next_flight(call);
    /* Streams cannot see the lane, so a change of path waits for what went before. */
    if (connection->runner || !line_admits(call, LANE_LINE) ||
        !worker.backend->lane_post(request, is_alone(), &connection->lane_block,
                                   &connection->lane_ticket))
        return await_turn(call, LANE_LINE);
    return take_off(connection, flight, connection->lane_ticket);
}

static enum outcome start_in_pieces(struct call *call)
{
    if (call->connection->flight_count)
        return await_own_work(call->connection);
    return pieces_begin(call) ? STARTED : settle(call, false);
}

static enum outcome start_job(struct call *call)
{
    struct connection *connection = call->connection;
    struct job *job = &call->task.job;
    if (connection->held_error) /* a request reports it, as wait would */
        return settle(call, connection->flight_count || !call->flight.is_request ||
                                control_take_error(call));
    call->flight.is_counted = job->op->action != DO_MEMCPY;
    if (job->op->action == DO_LAUNCH)
        return post_to_runner(call, kernels_prepare_launch);
    if (!decode_job(call))
        return settle(call, false);
    if (inline_operands_present(call)) {
        if (pieces_are_needed(job))
            return start_in_pieces(call);
        call->flight.work = (float)job_work(job);
        call->flight.is_barrier = true; /* so that a connection holds one such job at a time */
        return connection->flight_count ? await_own_work(connection)
                                        : post_to_runner(call, inline_operands_keep);
    }
    job_to_column_major(job);
    struct lane_request for_lane;
    if (worker.backend->lane_takes && worker.backend->lane_takes(job, &for_lane)) {
        if (call->repeat && !call->flight.is_request)
            repeat_note(call->repeat, ring_copy, call->message_bytes, &for_lane,
                        call->flight.is_counted);
        return post_to_lane(call, &for_lane);
    }
    call->flight.work = (float)job_work(job);
    return call->flight.work > LONG_WORK && pieces_are_needed(job) ? start_in_pieces(call)
                                                                   : post_to_runner(call, nullptr);
}

static enum outcome start(struct call *call)
{
    struct connection *connection = call->connection;
    const struct op *op;
    enum type type;
    bool is_request = call->message.kind == REQUEST;
    call->flight.id = call->message.id;
    call->flight.is_request = call->flight.is_barrier = is_request;
    call->task.run = nullptr;
    call->task.payload = nullptr;
    if (!method_find(&call->message, &op, &type, &call->error))
        return settle(call, false);
    job_init(&call->task.job, op, type);
    bool is_job = op_is_job(op) || op->action == DO_LAUNCH;
    if (connection->flight_count && (is_request || !is_job))
        return await_own_work(connection);
    if (is_job)
        return start_job(call);
    const struct control_method *method = &control_methods[op->action];
    call->flight.is_barrier = true;
    if (op->action != DO_SYNC) /* it may free a buffer, or make one read-only */
        repeats_forget(&connection->repeats);
    if (method->has_result && !is_request)
        return settle(
            call, fail(&call->error, GPUC_E_INVALID, "%s must be sent as a request", op->names[0]));
    if (!decode_control(call))
        return settle(call, false);
    if (method->holds_back && method->holds_back(call))
        return BLOCKED;
    if (method->ask && !connection->answer.size) {
        if (!method->ask(call))
            return settle(call, false);
        connection->blocker = BY_SUPERVISOR;
        return BLOCKED;
    }
    return method->needs_runner ? post_to_runner(call, method->start)
                                : settle(call, method->start(call));
}

static bool break_off(struct connection *connection, const struct error *error)
{
    link_send_error(&connection->link, nullptr, error);
    connection->link.broken = connection->needs_attention = true;
    return false;
}

static enum outcome start_copy(struct call *call)
{
    struct connection *connection = call->connection;
    size_t bytes = call->message_bytes;
    call->repeat = bytes && bytes <= RING_SLOT_PAYLOAD
                       ? repeats_entry(&connection->repeats, ring_copy, bytes)
                       : nullptr;
    if (call->repeat && !connection->held_error && repeat_matches(call->repeat, ring_copy, bytes)) {
        call->flight.is_counted = call->repeat->is_counted;
        return post_to_lane(call, &call->repeat->request);
    }
    ptrdiff_t length =
        wire_read(ring_copy, bytes, FROM_CLIENT, link_zone(), &call->message, &call->error);
    if (length > 0 && (size_t)length == bytes)
        return start(call);
    error_set(&call->error, GPUC_E_PROTOCOL, "the ring holds something that is not a message");
    break_off(connection, &call->error);
    return BLOCKED;
}

static bool start_from_ring(struct call *call)
{
    struct connection *connection = call->connection;
    uint32_t end = connection->ring_position;
    call->message_bytes = ring_take(connection->ring, &end, ring_copy);
    call->flight = (struct flight){.ring_end = end};
    if (start_copy(call) == BLOCKED)
        return false;
    connection->ring_position = end;
    return true;
}

static bool start_from_socket(struct call *call)
{
    struct connection *connection = call->connection;
    ptrdiff_t length = link_peek(&connection->link, &call->message, &call->error);
    connection->needs_attention |= length == 0;
    if (length <= 0)
        return length < 0 && break_off(connection, &call->error);
    call->message_bytes = (size_t)length;
    call->flight = (struct flight){.ring_end = connection->ring_position};
    call->repeat = nullptr;
    /* A doorbell has done its work by arriving, and must not wait in line with the jobs. */
    if (call->message.kind == REQUEST || !wire_equals(call->message.method, "doorbell")) {
        if (start(call) == BLOCKED)
            return false;
        worker.last_socket_ns = worker.now_ns;
    }
    link_consume(&connection->link, call->message_bytes);
    connection->has_begun = connection->needs_attention = true;
    return true;
}

static bool can_start(const struct connection *connection)
{
    return !connection->blocker && !connection->is_held && connection->flight_count < RUNNER_DEPTH;
}

static bool start_next(struct connection *connection, bool is_first_in_line)
{
    static struct call call;
    call.was_first_in_line = is_first_in_line;
    if (call.was_first_in_line)
        line_leave(connection);
    if (!can_start(connection))
        return false;
    call.connection = connection;
    call.task.is_lane_job = false;
    if (connection->pieces) {
        call.flight.work = (float)(2 * LONG_WORK);
        return post_to_runner(&call, pieces_prepare_next) == STARTED;
    }
    if (connection->ring_is_awake && ring_has_message(connection->ring, connection->ring_position))
        return start_from_ring(&call);
    return connection->may_have_input && start_from_socket(&call);
}

/* Looks at the socket's state, which the path of ring messages leaves alone. */
static void attend(struct connection *connection)
{
    struct link *link = &connection->link;
    /* A client that only shut its writing side still gets its replies. */
    bool is_owed = link->fresh || link_unsent(link) || connection->flight_count ||
                   connection->blocker || connection->pieces;
    if (!is_owed)
        link_retry_input(link);
    connection->is_over =
        link->broken || (link->ended && (connection->ring || worker.is_private || !is_owed));
    connection->is_held = connection->is_over || link_is_backed_up(link);
    connection->may_have_input = link->fresh;
    connection->needs_attention = false;
    link_set_reading(link, !link->fresh || link_unread(link) < MOST_UNREAD_BYTES);
}

/* False when the ring has a message after all. */
static bool let_ring_sleep(struct connection *connection)
{
    if (connection->ring_is_awake && ring_fall_asleep(connection->ring, connection->ring_position))
        connection->ring_is_awake = false;
    return !connection->ring_is_awake;
}

/* For a connection with nothing in flight and nothing that it could start. */
static void rest(struct connection *connection)
{
    if (connection->link.ended || connection->link.lacks_room)
        attend(connection);
    if (connection->is_over) {
        if (connection->blocker == BY_LINE)
            line_leave(connection);
        deactivate(connection);
        connection_destroy(connection);
    } else if (!connection->needs_attention &&
               (!can_start(connection) || (!connection->pieces && !connection->may_have_input &&
                                           let_ring_sleep(connection)))) {
        deactivate(connection);
    }
}

static bool advance(struct connection *connection, bool is_first_in_line)
{
    bool moved = connection->flight_count && retire(connection);
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        if (connection->needs_attention)
            attend(connection);
        if (!start_next(connection, is_first_in_line && i == 0))
            break;
        moved = true;
    }
    if (connection->runner)
        runner_flush(connection->runner);
    if (moved)
        connection->last_message_ns = worker.now_ns;
    else if (connection->flight_count && connection->is_over && worker.is_private)
        connection_depart(connection);
    else if (!connection->flight_count &&
             (connection->is_over || connection->blocker == BY_LINE || !connection->ring_is_awake ||
              worker.now_ns > connection->last_message_ns + RING_AWAKE_NS))
        rest(connection);
    return moved;
}

static bool serve_line(enum line line)
{
    bool moved = false;
    struct connection *first;
    /* Bounded, since those whose jobs fail at once may keep joining it again. */
    for (size_t left = lines_waiting(); left && (first = line_whose_turn(line)); left--) {
        size_t waiting = lines_waiting();
        enlist(first);
        if (!advance(first, true) && lines_waiting() == waiting)
            break;
        moved = true;
    }
    return moved;
}

bool connections_advance(void)
{
    struct connection *connection, *next;
    bool moved = false;
    DL_FOREACH_SAFE2(active, connection, next, next_active) {
        if (next && next->ring)
            ring_prefetch(next->ring, next->ring_position);
        moved |= advance(connection, false);
    }
    for (enum line line = 0; line < LINE_COUNT && lines_waiting(); line++)
        moved |= serve_line(line);
    return moved;
}

bool connections_fall_asleep(void)
{
    for (struct connection *connection = active; connection; connection = connection->next_active)
        if (connection->needs_attention ||
            (can_start(connection) && (connection->may_have_input || !let_ring_sleep(connection))))
            return false;
    struct connection *connection, *next;
    DL_FOREACH_SAFE2(active, connection, next, next_active)
        if (!connection->flight_count)
            rest(connection);
    return true;
}
