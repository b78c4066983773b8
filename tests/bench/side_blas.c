/* The side that is an ordinary user of the system's BLAS, for a drop-in library to preload into. */
#include "tests/bench/side.h"

#include <dlfcn.h>

void sgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const float *alpha, const float *a, const int *lda, const float *b, const int *ldb,
            const float *beta, float *c, const int *ldc, size_t, size_t);
void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc, size_t, size_t);
void dsymm_(const char *side, const char *uplo, const int *m, const int *n, const double *alpha,
            const double *a, const int *lda, const double *b, const int *ldb, const double *beta,
            double *c, const int *ldc, size_t, size_t);
void dsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
            const double *a, const int *lda, const double *beta, double *c, const int *ldc, size_t,
            size_t);
void dtrsm_(const char *side, const char *uplo, const char *transa, const char *diag, const int *m,
            const int *n, const double *alpha, const double *a, const int *lda, double *b,
            const int *ldb, size_t, size_t, size_t, size_t);

/* The system's own, whatever has been preloaded. */
static typeof(dgemm_) *direct_dgemm;

void side_open(void)
{
    void *blas = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!blas || !(direct_dgemm = dlsym(blas, "dgemm_")))
        die("%s", dlerror());
}

void side_close(void)
{
}

void side_submit(const struct call *call)
{
    const char *tx = call->transpose_x ? "T" : "N", *ty = call->transpose_y ? "T" : "N";
    int m = call->m, n = (int)call->n, k = call->k, ldx = gemm_ldx(call), ldy = gemm_ldy(call);
    static const double one = 1, zero = 0;
    if (call->routine == GEMM && call->type == SINGLE)
        sgemm_(tx, ty, &m, &n, &k, &(float){1}, call->x, &ldx, call->y, &ldy, &(float){0}, call->z,
               &m, 1, 1);
    else if (call->routine == GEMM && call->type == DOUBLE)
        (call->bypass ? direct_dgemm : dgemm_)(tx, ty, &m, &n, &k, &one, call->x, &ldx, call->y,
                                               &ldy, &zero, call->z, &m, 1, 1);
    else if (call->routine == SYMM && call->type == DOUBLE)
        dsymm_("L", "L", &m, &n, &one, call->x, &m, call->y, &m, &zero, call->z, &m, 1, 1);
    else if (call->routine == SYRK && call->type == DOUBLE)
        dsyrk_("L", "N", &m, &k, &call->alpha, call->x, &m, &one, call->z, &m, 1, 1);
    else if (call->routine == TRSM && call->type == DOUBLE)
        dtrsm_("L", "L", "N", "N", &m, &n, &one, call->x, &m, call->z, &m, 1, 1, 1, 1);
    else
        die("this side has only real GEMM, dsymm, dsyrk and dtrsm");
}

void side_wait([[maybe_unused]] bool crowded)
{
}
