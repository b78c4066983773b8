/* A thread that gives host memory back, which takes 0.2 ms a MiB: too long for the loop. */
#ifndef GPUD_SWEEPER_H
#define GPUD_SWEEPER_H

#include "proto/error.h"

struct chore {
    void (*run)(struct chore *chore); /* it may free the chore */
    struct chore *prev, *next;
};

/* With no thread started, sweeper_add runs each chore itself. */
bool sweeper_start(struct error *error);

/* Chores run in order. Only the loop adds them, so to it an idle sweeper stays idle. */
void sweeper_add(struct chore *chore, void (*run)(struct chore *));
bool sweeper_is_idle(void);

/* Returns once the chores added so far have run. */
void sweeper_await(void);

#endif
