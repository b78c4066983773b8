/* Clients' memory: making it, sharing it by name, and giving it back. */
#ifndef GPUD_BUFFERS_H
#define GPUD_BUFFERS_H

#include "daemon/ledger.h"
#include "daemon/publication.h"
#include "daemon/worker/executor.h"
#include "daemon/worker/sweeper.h"

struct buffer {
    char *address; /* as the device sees it */
    size_t bytes;
    enum place place; /* ON_DEVICE or ON_HOST */
    bool read_only;
    int holders;
    struct account *account;
    size_t granted_bytes; /* by the supervisor, to a private worker */
    const void *payer;    /* the connection whose memory_bytes count it */
    char *host;           /* the worker's mapping of host memory */
    os_handle shared;     /* until the client has it */
    char *key;            /* while it is published */
    UT_hash_handle hh;
    struct buffer *next_to_unpin;
    struct chore emptying, unmapping;
};

/* Whether such a buffer is within a quota, but not on top of what the account holds now. */
bool buffer_lacks_room(const struct account *account, enum place place, size_t bytes);

/* A buffer with one holder and no memory yet. Null on failure. */
struct buffer *buffer_new(struct account *account, enum place place, size_t bytes,
                          struct error *error);

/* Gets and zeroes its memory. This one runs on a runner's thread. */
bool buffer_fill(struct buffer *buffer, struct executor *executor, struct error *error);

/* Drops a holder, none of whose jobs may still be running. */
void buffer_release(struct buffer *buffer);

bool buffer_publish(struct buffer *buffer, const char *key, struct error *error);
/* Adds a holder. Null when nothing has that key. */
struct buffer *buffer_open(const char *key);

/* Does the slow part of giving memory back. */
void buffers_tidy(void);

#endif
