/* A client's connection in a worker: an ordered stream of messages, with its own handles. */
#ifndef GPUD_CONNECTION_H
#define GPUD_CONNECTION_H

#include "daemon/board.h"
#include "daemon/link.h"
#include "daemon/platform/listener.h"
#include "daemon/worker/buffers.h"
#include "daemon/worker/handles.h"
#include "daemon/worker/repeats.h"
#include "daemon/worker/runners.h"
#include "daemon/worker/worker.h"
#include "proto/ring.h"

struct connection;

/* A message that has been started. They finish in the order in which they came. */
struct flight {
    uint32_t ticket;
    uint32_t ring_end; /* the ring's position after it */
    uint32_t id;
    bool is_request, is_counted;
    bool is_barrier; /* nothing else is started until it ends */
    float work;
    void *payload;
    /*
     * Ends a task that has a payload, and frees that. Unless the task failed it answers the
     * request, or fails itself.
     */
    bool (*conclude)(struct connection *, const struct flight *, bool ran, struct error *);
};

/* For the lane, and for a runner with a short job or a long one. */
enum line { LANE_LINE, SHORT_LINE, LONG_LINE, LINE_COUNT };

enum blocker {
    NOT_BLOCKED,
    BY_OWN_WORK,  /* until one of its flights ends */
    BY_LINE,      /* until it is first in its line, and there is room */
    BY_QUOTA,     /* until memory that is on its way back has gone */
    BY_SUPERVISOR /* until it has answered */
};

struct connection {
    /* What every turn of the loop looks at comes first. */
    struct connection *next_active, *prev_active;
    struct ring *ring;
    uint32_t ring_position;
    uint32_t first_flight, flight_count;
    int lane_block; /* -1, unless its flights are in the lane */
    uint32_t lane_ticket;
    struct runner *runner;
    unsigned lane_jobs_on_runner; /* at the end of its flights */
    struct pieces *pieces;        /* of a long job, which come before any other message */
    enum blocker blocker;
    enum line line;
    uint64_t round; /* in its line */
    bool is_active, ring_is_awake;
    bool needs_attention; /* the link has changed, so the next three may be out of date */
    bool may_have_input, is_over;
    bool is_held;   /* it is over, or its client has many replies to read first */
    bool has_begun; /* hello must come before anything else that needs a device */
    uint64_t last_message_ns;
    double work_in_flight;
    struct error *held_error; /* of a notification; jobs are skipped until wait reports it */
    struct handles handles;
    struct counters *counters;

    struct flight flights[RUNNER_DEPTH];
    struct repeats repeats;
    struct link link;
    size_t seat;
    msgpack_sbuffer answer; /* the supervisor's, for the message that is next to start */
    size_t asked_bytes;     /* of the supervisor, for a buffer that does not exist yet */
    bool has_departed;      /* the supervisor knows that its client has gone */
    bool is_suspect;        /* of the fault that is ending the worker */
    struct {
        enum place place;
        size_t bytes;
        int looks; /* for room, so far */
    } wish;        /* of the alloc that is next to start */
    char user[USER_KEY_BYTES];
    struct connection *prev, *next, *prev_in_line, *next_in_line;
};

/* For when its oldest flight changes. The supervisor holds that one's age against the deadline. */
static inline void connection_note_flights(const struct connection *connection)
{
    struct counters *counters = connection->counters;
    uint64_t since_ns = atomic_load_explicit(&counters->busy_since_ns, memory_order_relaxed);
    if (worker.is_private && connection->pieces && since_ns) /* they share one deadline */
        return;
    if (since_ns)
        counter_add(&counters->busy_ns, (int64_t)(worker.now_ns - since_ns));
    atomic_store_explicit(&counters->busy_since_ns, connection->flight_count ? worker.now_ns : 0,
                          memory_order_relaxed);
    counter_set(&counters->queued, connection->flight_count);
}

/* One message on its way through the worker. */
struct call {
    struct connection *connection;
    bool was_first_in_line; /* and has left it to try again */
    struct repeat *repeat;  /* where to remember it, if it is short and came by the ring */
    struct message message;
    size_t message_bytes; /* that have yet to be consumed */
    struct task task;
    struct flight flight;
    struct error error;
};

/* connection.c */
extern struct connection *connections;
void connection_adopt(size_t seat, int64_t token, msgpack_object user, msgpack_object_bin first,
                      size_t account);
void connection_kick(size_t seat, msgpack_object_str reason);
void connection_take_answer(size_t seat, msgpack_object_bin answer);
/* Tells the supervisor, once, that the client has gone and left a job running. */
void connection_depart(struct connection *connection);
void connection_destroy(struct connection *connection);
void connection_release_buffer(struct connection *connection, struct buffer *buffer);

/* Starts the reply to a flight. Pack the result, then send it; a notification's goes nowhere. */
msgpack_packer *reply_begin(const struct flight *flight);
void reply_send(struct connection *connection, const struct flight *flight);

/* schedule.c */
void connection_activate(struct connection *connection);
/* Moves every active connection on as far as it can go. False when none moved. */
bool connections_advance(void);
/* With those that wait in line. */
size_t connections_active(void);
bool connections_have_work(void);
/* False when there is something to do after all. */
bool connections_fall_asleep(void);

/* Its user's index in the ledger. */
static inline size_t connection_user(const struct connection *connection)
{
    return (size_t)(connection->link.payer - ledger->users);
}

/* lines.c */
/* change is 1 when a connection begins, and -1 when it ends. */
void lines_count_connection(const struct connection *connection, int change);
bool line_is_empty(enum line line);
/* Whether nobody is ahead of the call and, for a runner, one is free. */
bool line_admits(const struct call *call, enum line line);
/* Whether a connection that holds a runner may add a long job to it. */
bool line_lets_go_long(const struct connection *connection);
void line_join(const struct call *call, enum line line);
void line_leave(struct connection *connection);
/* The connection that may leave the line and try again, or null. */
struct connection *line_whose_turn(enum line line);
size_t lines_waiting(void);

/* room.c */
/* True when it has blocked the connection. An alloc waits for its quota only once. */
bool room_is_awaited(struct connection *connection, enum place place, size_t bytes);

/* pieces.c */
bool pieces_are_needed(const struct job *job);
/* Takes over the call's job and flight. Nothing else may be in flight. */
bool pieces_begin(struct call *call);
/* Fills in the task and the flight. After a failure, the flight is the whole job's. */
bool pieces_prepare_next(struct call *call);
void pieces_drop(struct connection *connection);

/* decode.c */

/* Each fills in the task's job from the message's params, and checks them. */
bool decode_job(struct call *call);
bool decode_control(struct call *call);

/* Reads [handle, offset]. Null, with an error, unless it names one of the connection's buffers. */
struct buffer *decode_reference(struct call *call, msgpack_object reference, const char *name,
                                uint64_t *offset);

/* inline_operands.c */

bool inline_operands_present(const struct call *call);
/* Keeps a job's inline operands for as long as it runs, and arranges for the reply. */
bool inline_operands_keep(struct call *call);

/* control.c */

struct control_method {
    /* Carries it out and replies or, if it needs a runner, fills in the task and the flight. */
    bool (*start)(struct call *call);
    /* Not null: sends a question to the supervisor, for whose answer start then waits. */
    bool (*ask)(struct call *call);
    /* Not null: says whether it has blocked the connection, before the question too. */
    bool (*holds_back)(struct call *call);
    bool has_result, needs_runner;
};

extern struct control_method control_methods[]; /* by action */

/* Has alloc and free ask the supervisor if this is a private worker under a device_memory limit. */
void control_follow_quota(const struct account *account);
/* Gives back what the connection has asked for, if it has made no buffer with that. */
void control_unreserve(struct connection *connection);

/* Fails with the held error, if there is one, and clears it. */
bool control_take_error(struct call *call);

/* compile.c */
bool compile_ask(struct call *call);
bool compile_report(struct call *call);

/* modules.c */
bool modules_allowed(struct error *error);
bool modules_ask(struct call *call);
bool modules_load_compiled(struct call *call);
bool modules_load_image(struct call *call);
bool modules_find_kernel(struct call *call);

/* kernels.c */
bool kernels_prepare_launch(struct call *call);
bool kernels_are_running(const struct connection *connection);
/* After a fault: waits until a kernel that was printing has had its text collected. */
void kernels_await_printer(void);
/* Sends the text of launches that will now never be concluded. */
void kernels_send_output(struct connection *connection);

/* ending.c */
[[noreturn]] void ending_give_up(const struct error *error);
[[noreturn]] void ending_after_fault(struct error *error);
/* seat is nil, or the culprit's. */
[[noreturn]] void ending_as_told(msgpack_object_str reason, msgpack_object seat);
[[noreturn]] void ending_with_daemon(void);

#endif
