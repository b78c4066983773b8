/* A thread that gives host memory back, which takes 0.2 ms a MiB: too long for the loop. */
#ifndef GPUD_SWEEPER_H
#define GPUD_SWEEPER_H

#include "proto/error.h"

struct chore {
    void (*run)(struct chore *chore); /* it may free the chore */
    size_t bytes;
    struct chore *prev, *next;
};

/* With no thread started, sweeper_add runs each chore itself. */
bool sweeper_start(struct error *error);

/* Chores run in order. */
void sweeper_add(struct chore *chore, void (*run)(struct chore *), size_t bytes);

/* What it holds counts against no quota, so while that is much, no host buffer may be made. */
bool sweeper_is_behind(void);

#endif
