/* What the lane's files share. */
#ifndef GPUD_CUDA_LANE_H
#define GPUD_CUDA_LANE_H

#include "daemon/cuda/cuda.h"
#include "kernels/lane_slice.h"

/* Fixed once the lane is open. */
struct lane_setup {
    int blocks;      /* that are resident */
    int crew_blocks; /* on the other multiprocessors */
    int workspace_bytes;
    volatile struct lane_posts *posts;
};

extern struct lane_setup lane_setup;

/* lane_launches.c */

/* How many resident blocks, from the first, may be given a job now. */
int lane_open_blocks(void);

/* lane_posts.c */

struct lane_backlog {
    bool has_new_job; /* since the last call */
    int blocks;       /* one more than the last that has a job */
    bool needs_crew;
};

struct lane_backlog lane_backlog(void);

bool lane_is_idle(void);
/* How many of its jobs are unfinished, as far as the worker has seen. */
unsigned lane_load(int block);
int lane_least_loaded(void);

/*
 * Posts a job, which the block shares with the crew if it has slices, and gives its ticket. False
 * when there is no room. With follows_own, *ticket is that of the connection's job before it.
 */
bool lane_post_to(int block, const struct lane_job *job, bool follows_own, uint32_t *ticket);
/* Looks again, and returns the block's last finished ticket. */
uint32_t lane_look_at(int block);

/* lane_slices.c */

/* Sets the size of the slices; false when a library would be faster. on_host: a bit for a, b, c. */
bool lane_plan(struct lane_request *request, int on_host, bool may_cut);
/* Sets their size, and so their number. */
void lane_cut(struct lane_job *job, int slice_m, int slice_n);
/* Takes the slices of a job of the same shape, if that changes no bit and little time. */
void lane_cut_like(struct lane_job *job, const struct lane_job *other);

/* lane_shapes.c */

/* As lane_plan, but quick for a shape that has come lately. */
bool lane_plan_as_before(struct lane_request *request, int on_host, bool may_cut);

#endif
