// The crew: blocks on the rest of the GPU, which take slices of the resident blocks' jobs. A job's
// own block takes slices too, so it never waits for a crew that has no room to start.
#pragma once

#include "lane_run.cuh"

__device__ inline void fence_gpu()
{
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

// The index of a slice that is now the caller's, with up to `wanted - 1` below it; or a negative
// number. The acquire empties the SM's cache, after which ordinary loads see the job's operands.
__device__ inline int claim(lane_desk &desk, int owner, int wanted)
{
    int before = 0;
    if (threadIdx.x == 0)
        asm volatile("atom.acquire.gpu.global.add.s32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"(&desk.unclaimed[owner]), "r"(-wanted)
                     : "memory");
    __syncwarp();
    return __shfl_sync(ALL_LANES, before, 0) - 1;
}

__device__ inline device_address partials_of(lane_desk &desk, int owner)
{
    return reinterpret_cast<device_address>(desk.offers[owner].partials);
}

__device__ inline void await_crew(const unsigned &done, unsigned slices)
{
    unsigned count;
    do
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(&done) : "memory");
    while (count != slices);
}

// Runs a sliced job on the calling resident block, and on whoever else turns up.
__device__ inline void share_out(lane_desk &desk, Mail &mail)
{
    __shared__ Mail slice;
    __shared__ bool has_slice;
    const int owner = blockIdx.x, slices = mail.job.slices;
    const bool is_sum = lane_is_sum(&mail.job);
    auto &offer = desk.offers[owner];
    if (threadIdx.x < WARP) {
        copy_job(offer.job, mail.words);
        if (threadIdx.x == 0) {
            offer.done = 0;
            fence_gpu();
            *(volatile int *)&desk.unclaimed[owner] = slices - 1;
        }
    }
#pragma unroll 1
    for (int own = 0;; own++) {
        if (threadIdx.x < WARP) {
            const int index = own ? claim(desk, owner, 1) : slices - 1;
            copy_job(slice.words, mail.words);
            if (threadIdx.x == 0) {
                has_slice = index >= 0;
                if (index >= 0) {
                    lane_take_slice(&slice.job, index, partials_of(desk, owner));
                } else {
                    lane_take_total(&slice.job, partials_of(desk, owner));
                    await_crew(offer.done, slices - own);
                }
            }
        }
        __syncthreads();
        const bool is_last = !has_slice;
        if (!is_last || is_sum)
            run(slice.job);
        else
            __syncthreads();
        if (is_last)
            return;
    }
}

// Slices of one job, which a block of the crew has claimed.
struct Share {
    static constexpr int MOST = 4;
    int owner, count;
    Mail slices[MOST];
};

// The first warp's wait for a share. It is empty once the crew is to leave.
__device__ inline void await_share(const lane_launch &launch, unsigned start, Share &share)
{
    share.count = 0;
    lane_desk &desk = *array<lane_desk>(launch.desk);
    // Each block starts looking at another owner, so that they spread over all who have work.
    const int looks_at = (threadIdx.x + blockIdx.x) % LANE_MOST_BLOCKS;
    const bool is_lookout = threadIdx.x >= LANE_MOST_BLOCKS;
    const volatile int *word =
        is_lookout ? reinterpret_cast<int *>(&desk.crews_ended) : &desk.unclaimed[looks_at];
    for (;;) {
        const int value = *word;
        if (__any_sync(ALL_LANES, is_lookout && (int(value - launch.number) >= 0 ||
                                                 now_ns() - start >= launch.lifetime_ns)))
            return;
        const unsigned with_work = __ballot_sync(ALL_LANES, !is_lookout && value > 0);
        if (!with_work)
            continue;
        const int owner = __shfl_sync(ALL_LANES, looks_at, __ffs(with_work) - 1);
        // A claim takes as long as a slice, so it covers several when they outnumber the blocks.
        const int on_offer =
            __shfl_sync(ALL_LANES, value, __ffs(with_work) - 1) * __popc(with_work);
        const int wanted = min(1 + small_quotient(on_offer, gridDim.x), Share::MOST);
        const int last = claim(desk, owner, wanted), count = min(wanted, last + 1);
        if (last < 0)
            continue;
        for (int i = 0; i < count; i++)
            copy_job(share.slices[i].words, i ? share.slices[0].words : desk.offers[owner].job);
        if (threadIdx.x < count)
            lane_take_slice(&share.slices[threadIdx.x].job, last - threadIdx.x,
                            partials_of(desk, owner));
        share.owner = owner;
        share.count = count;
        return;
    }
}

// One thread listens to the worker for all, since each look crosses the bus.
__device__ inline void keep_watch(const lane_launch &launch, unsigned start)
{
    volatile lane_posts &posts = *array<lane_posts>(launch.posts);
    while (int(posts.crews_dismissed - launch.number) < 0 && now_ns() - start < launch.lifetime_ns)
        continue;
    *(volatile unsigned *)&array<lane_desk>(launch.desk)->crews_ended = launch.number;
    posts.crews_ended = launch.number;
}

__device__ inline void serve_in_crew(const lane_launch &launch)
{
    __shared__ Share share;
    const unsigned start = now_ns();
    if (blockIdx.x == 0) {
        if (threadIdx.x == 0)
            keep_watch(launch, start);
        return;
    }
    for (;;) {
        if (threadIdx.x < WARP)
            await_share(launch, start, share);
        __syncthreads();
        const int owner = share.owner, count = share.count;
        if (!count)
            return;
#pragma unroll 1
        for (int i = 0; i < count; i++)
            run(share.slices[i].job);
        if (threadIdx.x == LANE_THREADS - 1) {
            fence_gpu();
            atomicAdd(&array<lane_desk>(launch.desk)->offers[owner].done, count);
        }
    }
}
