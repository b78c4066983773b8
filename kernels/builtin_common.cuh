// What the built-in kernels share: elements of any type, and indices.
#pragma once

#include "numbers.cuh"

#define KERNEL(name, threads, job_type, call)                                                      \
    extern "C" __global__ void __launch_bounds__(threads) name(const job_type job)                 \
    {                                                                                              \
        call(job);                                                                                 \
    }

// To odd, so that rounding the result again is as good as rounding once.
__device__ float narrow(double value)
{
    float truncated = __double2float_rz(value);
    return __int_as_float(__float_as_int(truncated) | (truncated != value && !isnan(value)));
}

struct Half {
    unsigned short bits;
};

struct Bfloat {
    unsigned short bits;
};

// Calls visit with a value of the C++ type that stores elements of `type`.
template <class Visit> __device__ inline void with_stored_type(int type, Visit visit)
{
    switch (type) {
    case F64:
        return visit(0.0);
    case C64:
        return visit(Complex<float>());
    case C128:
        return visit(Complex<double>());
    case F16:
        return visit(Half());
    case BF16:
        return visit(Bfloat());
    case U8:
        return visit(static_cast<unsigned char>(0));
    case I16:
        return visit(short());
    case I32:
        return visit(0);
    case I64:
        return visit(0LL);
    default:
        return visit(0.0f);
    }
}

// Every conversion goes from widened to assign.

template <class T> __device__ inline Complex<double> widened(T stored)
{
    return {double(creal(stored)), double(cimag(stored))};
}

__device__ inline Complex<double> widened(Half stored)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored.bits));
    return value;
}

__device__ inline Complex<double> widened(Bfloat stored)
{
    return __uint_as_float(unsigned(stored.bits) << 16);
}

template <class T> __device__ inline void assign(T &to, Complex<double> from)
{
    if constexpr (T(0.5) != 0) {
        to = T(from.re);
    } else {
        constexpr bool IS_SIGNED = T(-1) < T(1);
        constexpr long long MOST = ~0ULL >> (64 - 8 * sizeof(T) + IS_SIGNED);
        constexpr long long LEAST = IS_SIGNED ? -MOST - 1 : 0;
        to = isnan(from.re) ? 0 : max(LEAST, min(MOST, __double2ll_rz(from.re)));
    }
}

template <class T> __device__ inline void assign(Complex<T> &to, Complex<double> from)
{
    to = {T(from.re), T(from.im)};
}

__device__ inline void assign(Half &to, Complex<double> from)
{
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(narrow(from.re)));
}

__device__ inline void assign(Bfloat &to, Complex<double> from)
{
    unsigned bits = __float_as_uint(narrow(from.re));
    to.bits = isnan(from.re) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class T> __device__ inline T &at(const view &array, long long offset)
{
    return reinterpret_cast<T *>(array.address)[offset];
}

// The first `used` values. The type is looked at once for all, so that their accesses overlap.
template <class T, int COUNT>
__device__ inline void load_any(const view &array, const long long (&offsets)[COUNT],
                                T (&values)[COUNT], int used)
{
    with_stored_type(array.type, [&]<class Stored>(Stored zero) {
        Stored stored[COUNT];
        FOR_EACH(each, COUNT)
            stored[each] = each < used ? at<Stored>(array, offsets[each]) : zero;
        FOR_EACH(each, COUNT)
            assign(values[each], widened(stored[each]));
    });
}

template <class T, int COUNT>
__device__ inline void store_any(const view &array, const long long (&offsets)[COUNT],
                                 const T (&values)[COUNT], int used)
{
    with_stored_type(array.type, [&]<class Stored>(Stored) {
        FOR_EACH(each, COUNT)
            if (each < used)
                assign(at<Stored>(array, offsets[each]), widened(values[each]));
    });
}

__device__ Complex<double> load_any(const view &array, long long offset)
{
    Complex<double> value[1];
    load_any(array, {offset}, value, 1);
    return value[0];
}

__device__ void store_any(const view &array, long long offset, Complex<double> value)
{
    store_any(array, {offset}, {value}, 1);
}

// Divides `index` by count and returns the remainder. A 64-bit division costs five of 32 bits.
__device__ inline long long take_digit(long long &index, long long count)
{
    long long quotient = (index | count) >> 32 ? index / count : unsigned(index) / unsigned(count);
    long long remainder = index - quotient * count;
    index = quotient;
    return remainder;
}
