/*
 * What each user holds and may hold, in memory that the supervisor and the shared workers all map.
 * Each process adds to a column of its own, so that what a dead one held can be struck out.
 */
#ifndef GPUD_LEDGER_H
#define GPUD_LEDGER_H

#include "daemon/options.h"
#include "proto/quantity.h"

#include <stdatomic.h>

enum resource { DEVICE_MEMORY, PINNED_MEMORY, PINNED_BUFFERS, RESOURCE_COUNT };

enum {
    MAX_ACCOUNTS = 4096,
    /* Device i's shared worker has column FIRST_WORKER_COLUMN + i. */
    SUPERVISOR_COLUMN = 0,
    PRIVATE_COLUMN = 1, /* all private workers, as the supervisor sees them */
    FIRST_WORKER_COLUMN = 2,
    COLUMNS = FIRST_WORKER_COLUMN + MAX_DEVICES
};

struct account {
    _Atomic int64_t quotas[RESOURCE_COUNT], refusals;
    _Atomic int64_t held[RESOURCE_COUNT][COLUMNS];
};

struct ledger {
    struct account daemon; /* its PINNED_MEMORY is all host memory that is held for clients */
    struct account users[MAX_ACCOUNTS];
};

/* The configuration's keys. */
extern const char *const resource_names[RESOURCE_COUNT];

/* This process's view. */
extern struct ledger *ledger;
extern int ledger_column;

int64_t account_total(const struct account *account, enum resource resource);

/* Forgets what a dead process held, in the daemon's account and the first user_count others. */
void ledger_strike_out(int column, size_t user_count);

/* Any thread may call these. A null account stands for the daemon's own needs, which are free. */
bool account_take(struct account *account, enum resource resource, size_t amount,
                  struct error *error);
void account_give(struct account *account, enum resource resource, size_t amount);
/* Charges PINNED_MEMORY that cannot be refused. False if that passes a quota. */
bool account_overdraw(struct account *account, size_t amount);
/* Counts a refusal, and fails with an error that names the limit. */
bool account_refuse(struct account *account, enum resource resource, size_t amount,
                    struct error *error);

#endif
