/* Posts jobs to the mailboxes of the lane's resident blocks, and sees them finish. */
#include "daemon/cuda/lane.h"

#include <string.h>

enum {
    LONG_JOB_WORTH = 8,
    SLOW_DEPTH = 2 /* so that a newcomer to a block waits for few of the longest jobs */
};

static_assert(offsetof(struct lane_job, follows_own) == 7 * LANE_WORDS - 1, "see post");

static struct block {
    uint32_t posted, finished;
    uint32_t last_shared;           /* these are tickets */
    uint32_t last_slow[SLOW_DEPTH]; /* oldest first */
} blocks[LANE_MOST_BLOCKS];

static unsigned busy_blocks, sharing_blocks; /* a bit for each */
static bool has_new_job;

bool lane_is_idle(void)
{
    return !busy_blocks;
}

unsigned lane_load(int block)
{
    return blocks[block].posted - blocks[block].finished;
}

static bool is_unfinished(const struct block *block, uint32_t ticket)
{
    return ticket - block->finished - 1 < block->posted - block->finished;
}

/* Roughly, in small jobs. */
static uint32_t delay_of(int block)
{
    bool has_long_job = sharing_blocks >> block & 1 ||
                        is_unfinished(&blocks[block], blocks[block].last_slow[SLOW_DEPTH - 1]);
    return lane_load(block) + has_long_job * LONG_JOB_WORTH;
}

int lane_least_loaded(void)
{
    int chosen = 0;
    for (int other = 1, open = lane_open_blocks(); other < open && lane_load(chosen); other++)
        if (delay_of(other) < delay_of(chosen))
            chosen = other;
    return chosen;
}

static uint32_t post(const struct lane_job *job, int block, bool follows_own)
{
    uint32_t position = blocks[block].posted++;
    volatile unsigned long long *mailbox =
        lane_setup.posts->blocks[block].mailboxes[position % LANE_DEPTH];
    unsigned long long tag = (unsigned long long)lane_tag(position) << 56, word;
    for (int i = 0; i < LANE_WORDS - 1; i++) {
        memcpy(&word, (const char *)job + 7 * i, sizeof word);
        mailbox[i] = (word << 8 >> 8) | tag;
    }
    memcpy(&word, (const char *)job + 7 * (LANE_WORDS - 1), sizeof word);
    word = (word << 16 >> 16) | (unsigned long long)follows_own << 48 | tag;
    /* The block waits for every word, so one release covers the job's operands. */
    __atomic_store_n(&mailbox[LANE_WORDS - 1], word, __ATOMIC_RELEASE);
    busy_blocks |= 1U << block;
    has_new_job = true;
    return position + 1;
}

static void note_slow(struct block *block)
{
    memmove(block->last_slow, block->last_slow + 1, sizeof(uint32_t[SLOW_DEPTH - 1]));
    block->last_slow[SLOW_DEPTH - 1] = block->posted;
}

bool lane_post_to(int block, const struct lane_job *job, bool follows_own, uint32_t *ticket)
{
    bool is_slow = job->flags & LANE_SLOW;
    if (block >= lane_open_blocks() || lane_load(block) == LANE_DEPTH ||
        (is_slow && is_unfinished(&blocks[block], blocks[block].last_slow[0])))
        return false;
    /* Behind a job that can be long, the one before it is reported at once. */
    *ticket = post(job, block, follows_own && *ticket == blocks[block].posted && !is_slow);
    if (is_slow)
        note_slow(&blocks[block]);
    if (job->slices > 1) {
        sharing_blocks |= 1U << block;
        blocks[block].last_shared = *ticket;
    }
    return true;
}

uint32_t lane_look_at(int index)
{
    struct block *block = &blocks[index];
    block->finished = __atomic_load_n(&lane_setup.posts->blocks[index].finished, __ATOMIC_ACQUIRE);
    if (!lane_load(index))
        busy_blocks &= ~(1U << index);
    if (!is_unfinished(block, block->last_shared))
        sharing_blocks &= ~(1U << index);
    return block->finished;
}

struct lane_backlog lane_backlog(void)
{
    struct lane_backlog backlog = {has_new_job, busy_blocks ? 32 - __builtin_clz(busy_blocks) : 0,
                                   sharing_blocks};
    has_new_job = false;
    return backlog;
}
