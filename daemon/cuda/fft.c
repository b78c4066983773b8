/* Transforms by cuFFT. A plan owns no work area: each run borrows one. */
#include "daemon/cuda/cuda.h"

#include <stdlib.h>

struct plan {
    cufftHandle handle;
    struct fft_shape shape;
    size_t work_bytes;
};

static bool check(cufftResult result, struct error *error)
{
    if (result == CUFFT_SUCCESS)
        return true;
    if (result == CUFFT_ALLOC_FAILED)
        return fail(error, GPUC_E_NO_MEMORY, "no room for the transform's plan");
    return fail(error, result == CUFFT_INVALID_SIZE ? GPUC_E_LIMIT : GPUC_E_DEVICE,
                "cuFFT %s (error %d)",
                result == CUFFT_INVALID_SIZE ? "refuses this size" : "failed", (int)result);
}

static bool make(struct plan *plan, struct error *error)
{
    static const cufftType types[][2] = {[COMPLEX_FORWARD] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [COMPLEX_INVERSE] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [REAL_FORWARD] = {CUFFT_R2C, CUFFT_D2Z},
                                         [REAL_INVERSE] = {CUFFT_C2R, CUFFT_Z2D}};
    const struct fft_shape *shape = &plan->shape;
    long long sizes[AXES];
    int rank = 0;
    for (int axis = 0; axis < AXES; axis++)
        if (shape->sizes[axis] > 1 || (axis == AXES - 1 && !rank))
            sizes[rank++] = shape->sizes[axis];
    return check(api.cufftSetAutoAllocation(plan->handle, 0), error) &&
           check(api.cufftMakePlanMany64(plan->handle, rank, sizes, nullptr, 1, 0, nullptr, 1, 0,
                                         types[shape->kind][shape->is_double], shape->batch,
                                         &plan->work_bytes),
                 error) &&
           /* Its tables' address is still on the default stream, which ours do not wait for. */
           DRIVER(error, cuStreamSynchronize, CU_STREAM_LEGACY);
}

void *cuda_fft_plan(const struct fft_shape *shape, size_t *bytes, struct error *error)
{
    if (api.no_cufft) {
        error_set(error, GPUC_E_UNSUPPORTED, "%s", api.no_cufft);
        return nullptr;
    }
    struct plan *plan = malloc(sizeof *plan);
    if (!plan || !check(api.cufftCreate(&plan->handle), error)) {
        if (!plan)
            check(CUFFT_ALLOC_FAILED, error);
        free(plan);
        return nullptr;
    }
    plan->shape = *shape;
    if (!make(plan, error)) {
        cuda_fft_destroy(plan);
        return nullptr;
    }
    /* cuFFT does not say what a plan itself holds: its code, and tables that grow with a side. */
    *bytes = plan->work_bytes + (1 << 20) +
             32 * (size_t)(shape->sizes[0] + shape->sizes[1] + shape->sizes[2]);
    return plan;
}

static cufftResult execute(const struct plan *plan, void *x, void *y)
{
    bool is_double = plan->shape.is_double;
    int direction = plan->shape.kind == COMPLEX_FORWARD ? CUFFT_FORWARD : CUFFT_INVERSE;
    switch (plan->shape.kind) {
    case REAL_FORWARD:
        return is_double ? api.cufftExecD2Z(plan->handle, x, y)
                         : api.cufftExecR2C(plan->handle, x, y);
    case REAL_INVERSE:
        return is_double ? api.cufftExecZ2D(plan->handle, x, y)
                         : api.cufftExecC2R(plan->handle, x, y);
    default:
        return is_double ? api.cufftExecZ2Z(plan->handle, x, y, direction)
                         : api.cufftExecC2C(plan->handle, x, y, direction);
    }
}

bool cuda_fft_run(struct stream *stream, void *opaque, char *x, char *y, struct error *error)
{
    const struct plan *plan = opaque;
    char *work = cuda_borrow_work_area(stream, plan->work_bytes, error);
    if (!work)
        return false;
    bool ok =
        (plan->shape.kind != REAL_INVERSE || cuda_make_hermitian(stream, &plan->shape, x, error)) &&
        check(api.cufftSetStream(plan->handle, stream->handle), error) &&
        (!plan->work_bytes || check(api.cufftSetWorkArea(plan->handle, work), error)) &&
        check(execute(plan, x, y), error);
    cuda_return_work_area(stream, work);
    return ok;
}

void cuda_fft_destroy(void *opaque)
{
    struct plan *plan = opaque;
    api.cufftDestroy(plan->handle);
    free(plan);
}
