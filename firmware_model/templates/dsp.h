{% macro instruction(name, code, parameters, result="int32_t") %}
FVQ_INLINE int32_t {{ name }}(int32_t {{ parameters | join(", int32_t ") }})
{
    int32_t result;
    __asm__("{{ code }}" : "=r"(result) : "r"({{ parameters | join('), "r"(') }}));
    return result;
}
{% endmacro %}
/* ---- Pairs of 16-bit values, with Arm's DSP extension ----
   Each function stands in for the one of the same name in fvq_kernels.h, with identical bits. */
#if defined(__GNUC__) && defined(__ARMEL__) && defined(__ARM_FEATURE_SIMD32)
#define FVQ_DSP

FVQ_INLINE int32_t pair_at(const int16_t *values, int n)
{
    typedef int32_t loose_word __attribute__((aligned(2), may_alias));
    return *(const loose_word *)(const void *)&values[n];
}

{{ instruction("pair_of_lows", "pkhbt %0, %1, %2, lsl #16", ["a", "b"]) }}
{{ instruction("pair_of_highs", "pkhtb %0, %2, %1, asr #16", ["a", "b"]) }}
{% for name, code in (("add_pairs", "sadd16"), ("subtract_pairs", "ssub16"), ("add_times_i", "sasx"), ("subtract_times_i", "ssax"), ("halving_add", "shadd16"), ("halving_subtract", "shsub16")) %}
{{ instruction(name, code + " %0, %1, %2", ["a", "b"]) }}
{% endfor %}
{% for name, code in (("add_dot", ("smuad", "smlad")), ("add_product_re", ("smusd", "smlsd")), ("add_product_im", ("smuadx", "smladx")), ("add_scaled", ("smulwb", "smlawb"))) %}
FVQ_INLINE int32_t {{ name }}(int32_t total, int32_t a, int32_t b)
{
    if (__builtin_constant_p(total) && total == 0) {
        __asm__("{{ code[0] }} %0, %1, %2" : "=r"(total) : "r"(a), "r"(b));
    } else {
        __asm__("{{ code[1] }} %0, %1, %2, %3" : "=r"(total) : "r"(a), "r"(b), "r"(total));
    }
    return total;
}

{% endfor %}
FVQ_INLINE int64_t add_long_dot(int64_t total, int32_t a, int32_t b)
{
    uint32_t low = (uint32_t)total, high = (uint32_t)((uint64_t)total >> 32);
    __asm__("smlald %0, %1, %2, %3" : "+r"(low), "+r"(high) : "r"(a), "r"(b));
    return (int64_t)((uint64_t)high << 32 | low);
}

#endif
