/* The parts of the CUDA backend. */
#ifndef GPUD_CUDA_H
#define GPUD_CUDA_H

#include "daemon/backend.h"
#include "daemon/cuda/api.h"

enum { STREAMS = 12 }; /* with the lane's two and two for housekeeping, a hardware queue each */

struct stream {
    int index;
    CUstream handle;
    cublasHandle_t cublas;
    char *scalars;   /* device memory for alpha and beta, when cuBLAS must read them there */
    char *work_area; /* of gpu.work_area_bytes, for one library call or built-in at a time */
    volatile uint32_t *mark;
    CUdeviceptr mark_address;
    uint32_t last_mark; /* that was queued */
};

struct gpu {
    CUdevice device;
    CUcontext context;
    int compute_capability; /* 75 for 7.5 */
    int multiprocessors, most_shared_bytes;
    size_t work_area_bytes;
    int double_slowness; /* against float */
};

extern struct gpu gpu;

static inline CUdeviceptr on_device(const void *address)
{
    return (CUdeviceptr)(uintptr_t)address;
}

/* backend.c */

/* Scratch memory, which may be cuBLAS's too: return it before calling that. Null on failure. */
char *cuda_borrow_work_area(struct stream *stream, size_t bytes, struct error *error);
void cuda_return_work_area(struct stream *stream, char *area);

/* device.c */
bool gpu_open(const char *spec, struct device_description *description, struct error *error);
int gpu_attribute(CUdevice_attribute attribute);
/* Zeroed host memory that the GPU reaches at *address. Null on failure. */
void *gpu_pinned(size_t bytes, CUdeviceptr *address, struct error *error);
/* False after a fault. */
bool gpu_stream_is_sound(CUstream stream, struct error *error);

/* own_kernels.c */

struct source_file {
    const char *name, *text;
};

/* What kernels/ holds, ending with a null name. The build writes it. */
extern const struct source_file kernel_sources[];

const char *kernel_source(const char *name);

/* Asks for the lane's module and the built-ins' to be compiled, and then waits for and loads them.
 */
void own_kernels_request(void);
bool own_kernels_load(CUmodule *lane, CUmodule *builtins, struct error *error);

/* blas.c */
bool cuda_blas_open(struct error *error);
bool cuda_blas_attach(struct stream *stream, struct error *error);
bool cuda_blas(struct stream *stream, struct job *job, struct error *error);
bool cuda_gemm_batched(struct stream *stream, struct job *job, struct error *error);

/* fft.c */
void *cuda_fft_plan(const struct fft_shape *shape, size_t *bytes, struct error *error);
bool cuda_fft_run(struct stream *stream, void *plan, char *x, char *y, struct error *error);
void cuda_fft_destroy(void *plan);

/* builtins.c */
bool cuda_builtins_open(CUmodule module, struct error *error);
/* Its arguments are a stream's mark_address and the mark. */
CUfunction cuda_mark_kernel(void);
bool cuda_map(struct stream *stream, enum function function, const struct operand *out,
              const struct operand *x, const struct operand *y, struct error *error);
bool cuda_copy_spans(struct stream *stream, struct spans_job *job, struct error *error);
bool cuda_reduce(struct stream *stream, enum reduction reduction, bool wants_index,
                 const struct operand *out, const struct operand *x, struct error *error);
bool cuda_gather(struct stream *stream, const struct operand *out, const struct operand *x,
                 const struct operand *indices, struct error *error);
bool cuda_top_k(struct stream *stream, const struct operand *values, const struct operand *indices,
                const struct operand *x, struct error *error);
bool cuda_make_hermitian(struct stream *stream, const struct fft_shape *shape, char *spectrum,
                         struct error *error);

/* user_kernels.c */
void *cuda_load_module(const char *image, size_t bytes, struct error *error);
void *cuda_find_kernel(void *module, const char *name, struct error *error);
bool cuda_size_print_buffer(size_t bytes, struct error *error);
void cuda_flush_output(void);
bool cuda_check_launch(struct launch *launch, struct error *error);
bool cuda_launch(struct stream *stream, const struct launch *launch, uint32_t mark,
                 struct error *error);

/* lane_launches.c */
bool lane_open(CUmodule module, struct error *error);
/* Keeps the lane, and its crew, launched while they have jobs. */
bool lane_tick(uint64_t now_ns, enum load load, struct error *error);
bool lane_is_sound(struct error *error);
bool lane_run(struct stream *stream, const struct lane_job *job, struct error *error);

/* lane_window.c */
bool lane_post(const struct lane_request *request, bool is_alone, int *block, uint32_t *ticket);
uint32_t lane_finished(int block);

/* lane_jobs.c */
bool lane_takes(const struct job *job, struct lane_request *request);

#endif
