/* A socket or pipe that carries messages, in a libuv loop. */
#ifndef GPUD_LINK_H
#define GPUD_LINK_H

#include "proto/wire.h"

#include <uv.h>

#define CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* Connections go from the supervisor to its children, and no other handle goes anywhere. */
enum link_kind { CLIENT_LINK, LINK_TO_CHILD, LINK_TO_SUPERVISOR };

struct link {
    uv_pipe_t pipe;
    enum link_kind kind;
    char *input;
    size_t start, end, capacity;
    size_t unsent;
    struct account *payer; /* for large buffers; may be null */
    size_t paid_bytes;
    bool is_over_quota; /* and so it rests until its output has left */
    bool lacks_room;    /* for more input, which rests until link_retry_input */
    bool is_refused;    /* and so it breaks once the reason has left */
    bool fresh;         /* the input may hold a whole message */
    bool reading;
    bool ended;                       /* the peer will send no more */
    bool broken;                      /* and will read no more either */
    void (*on_change)(struct link *); /* input came, output left, or the peer went */
    void (*on_closed)(struct link *);
    struct link *prev_paused, *next_paused;
};

void link_init(struct link *link, uv_loop_t *loop, enum link_kind kind,
               void (*on_change)(struct link *));
void link_close(struct link *link, void (*on_closed)(struct link *));

void link_set_reading(struct link *link, bool reading);

/*
 * Call it when every whole message has been answered: their memory is free again, and no reply can
 * be lost. Input that still lacks room is refused with an error.
 */
void link_retry_input(struct link *link);

/* Adds bytes that somebody else read from the same peer. */
bool link_preload(struct link *link, const char *data, size_t bytes);

/* Reads the first message, as wire_read does. It stays there until link_consume. */
ptrdiff_t link_peek(struct link *link, struct message *message, struct error *error);
void link_consume(struct link *link, size_t bytes);
/*
 * Also hands over the block that the message lies in, for the caller to free, with the payer's
 * charge for it. Null, with nothing consumed, when there is no memory.
 */
char *link_consume_and_keep(struct link *link, size_t bytes, size_t *paid_bytes);

static inline size_t link_unread(const struct link *link)
{
    return link->end - link->start;
}

/* The memory held by output that the peer has not yet made room for. */
static inline size_t link_unsent(const struct link *link)
{
    return link->unsent;
}

/* Whether the peer has to read before any more of its messages are served. */
bool link_is_backed_up(const struct link *link);

/* Sends what is in the writer. A failure breaks the link. */
void link_send(struct link *link, struct writer *writer);

/* Memory that a link sends from and then releases, even after a failure. */
struct loan {
    void *owner;
    size_t bytes;
    void (*release)(void *owner);
};

/* The payer has been charged for the loan's bytes, and the link gives them back. */
void link_send_in_place(struct link *link, const uv_buf_t *parts, size_t count, struct loan loan);

/* Answers a request with the error. Anything else can only be told that the link is closing. */
void link_send_error(struct link *link, const struct message *message, const struct error *error);

/* The zone and the writer that every link of this process uses in turn. */
msgpack_zone *link_zone(void);
struct writer *link_writer(void);

#endif
