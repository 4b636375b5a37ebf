{# Each routine is a naked function, so that no compiler option changes its registers. r9 is left to the platform.
   Inside one, [sp] starts as the fourth argument, and the others start at [sp, #36]. #}
{% macro routine(name, parameters, result="void") %}
FVQ_ROUTINE {{ result }} {{ name }}(
    {{ parameters | join(" FVQ_UNUSED,\n    ") }} FVQ_UNUSED)
{
    __asm__(
        ".syntax unified; push {r4-r7, lr}; mov r4, r8; mov r5, r10; mov r6, r11; push {r3-r6}\n"
{% for line in caller().splitlines() if line.strip() %}
        "{{ line.strip() }}\n"
{% endfor %}
        "pop {r3-r6}; mov r8, r4; mov r10, r5; mov r11, r6; pop {r4-r7, pc}; .ltorg");
}
{%- endmacro %}
{% macro add_to_both(a, b, constant, spare) %}
{% if constant > 255 %}
    ldr {{ spare }}, ={{ constant }}; adds {{ a }}, {{ spare }}; adds {{ b }}, {{ spare }}
{% elif constant %}
    adds {{ a }}, #{{ constant }}; adds {{ b }}, #{{ constant }}
{% endif %}
{% endmacro %}
{% macro shift_both(a, b, bits) %}
{% if bits %}
    asrs {{ a }}, #{{ bits }}; asrs {{ b }}, #{{ bits }}
{% endif %}
{% endmacro %}
{# Put in (re, im) the slot at r0 times the twiddle at an offset from r1. #}
{% macro times_slot(re, im, offset) %}
    ldr {{ im }}, [r1, #{{ offset }}]; sxth {{ re }}, {{ im }}; asrs {{ im }}, #16
    ldm r0!, {r2, r3}; movs r5, r2; muls r5, {{ re }}; muls {{ re }}, r3; muls r3, {{ im }}; muls {{ im }}, r2
    adds {{ im }}, {{ re }}; subs {{ re }}, r5, r3
{% endmacro %}
{# From slot e at r0 and the twiddles at lr. It ends at slot a, with sum in (r2, r3), gap in (r6, r7), a + turned in
   (r4, r5) and the difference of those two in (r10, r11). #}
{% macro butterfly(to_previous_slot, last) %}
    mov r1, lr  @ w^3 e
    {{ times_slot("r6", "r7", 8) }}
    {{ to_previous_slot }}  @ turned = w^2 c
    {{ times_slot("r1", "r4", 4) }}
    {{ add_to_both("r1", "r4", plan.twiddle_half, "r5") }}
    {{ shift_both("r1", "r4", plan.twiddle_fraction) }}
    {{ add_to_both("r1", "r4", plan.power_half if last else 0, "r5") }}
    mov r10, r1; mov r11, r4
    {{ to_previous_slot }}; mov r1, lr  @ w b
    {{ times_slot("r1", "r4", 0) }}
    {{ add_to_both("r1", "r4", plan.twiddle_half, "r5") }}
    adds r2, r1, r6; adds r3, r4, r7; subs r6, r1, r6; subs r7, r4, r7  @ sum and gap
    {{ shift_both("r2", "r3", plan.twiddle_fraction) }}
    {{ shift_both("r6", "r7", plan.twiddle_fraction) }}
    {{ to_previous_slot }}; ldr r4, [r0]; ldr r5, [r0, #4]  @ a +- turned
{% for a, turned in (("r4", "r10"), ("r5", "r11")) %}
    mov r1, {{ turned }}; subs r1, {{ "r1, " + a if last else a + ", r1" }}; add {{ a }}, {{ turned }}; mov {{ turned }}, r1
{% endfor %}
    subs r1, r4, r2; adds r4, r2; subs r2, r5, r3; adds r5, r3  @ a + turned +- sum
{% endmacro %}
{% macro store_power(re, im, offset) %}
    {{ shift_both(re, im, plan.spectrum_shift) }}
    muls {{ re }}, {{ re }}; muls {{ im }}, {{ im }}; adds {{ re }}, {{ im }}; str {{ re }}, [r0, #{{ offset }}]
{% endmacro %}
{# From a block at r0 and its step in r1. A butterfly loads its slots from e down to a, and stores them from a up. #}
{% macro start_block() %}
    lsls r1, #2; lsls r3, r1, #2; adds r3, r0; str r3, [sp]; subs r0, r3, r1  @ r0: the first slot e; [sp]: the end
    subs r1, #8; mov r8, r1; adds r1, #16; negs r1, r1; mov r12, r1  @ past a slot, r8 steps up and r12 down
{% endmacro %}
/* ---- Inner loops for the Cortex-M0, M0+ and M23 ----
   Compilers leave these cores' high registers idle, and spend a quarter of the time on the stack. Each routine stands
   in for the function of the same name in fvq_kernels.h, with identical bits. */
#if defined(FVQ_THUMB1)
#define FVQ_ROUTINE static __attribute__((naked, noinline, no_instrument_function, unused))
#define FVQ_UNUSED __attribute__((unused))

{% if not plan.packed %}
{% set pairs = 2 if design.firmware.unroll and plan.window_length is divisibleby 4 else 1 %}
{% call routine("emphasise_run", ["const int16_t *line", "int32_t *slots", "int count", "int32_t *sums"]) %}
    lsls r2, #3; adds r2, r1; mov lr, r2  @ lr: the end
    ldm r3!, {r4-r7}; mov r8, r4; mov r10, r5; mov r11, r6; mov r12, r7  @ the four sums
    ldm r3, {r3, r5}; movs r2, #{{ plan.preemphasis }}  @ r3: the offset; r5: the latest sample
    {{ "movs r0, #0; movs r7, #8" if plan.in_place else "movs r7, #0" }}
    1:
{% for pair in range(pairs) %}
{% for offset, index, sum, below in ((0, "r0", "r8", "r10"), (8, "r7", "r11", "r12")) %}
    muls r5, r2; adds r4, r5, r3; {{ "ldrsh r5, [r1, %s]" % index if plan.in_place else "ldrsh r5, [r0, r7]; adds r0, #2" }}
    lsls r6, r5, #5; subs r6, r4; str r6, [r1, #{{ offset }}]; add {{ sum }}, r6; bpl 2f; add {{ below }}, r6; 2:
{% endfor %}
    adds r1, #16
{% endfor %}
    cmp r1, lr; bne 1b
    ldr r0, [sp]; str r5, [r0, #20]; mov r4, r8; mov r5, r10; mov r6, r11; mov r7, r12; stm r0!, {r4-r7}
{% endcall %}


{% call routine("split_real_block", ["int32_t *block", "int step"]) %}
    {{ start_block() }}
    1: ldm r0!, {r2, r3}; adds r6, r2, r3; subs r7, r2, r3; add r0, r12  @ s3, d3
    ldm r0!, {r2, r3}; adds r1, r2, r3; subs r2, r3; mov r10, r1; mov r11, r2; add r0, r12  @ s2, d2
    ldm r0!, {r2, r3}; adds r1, r2, r3; subs r2, r3; add r0, r12  @ s1, d1
    adds r4, r1, r6; subs r5, r1, r6; subs r6, r2, r7; adds r7, r2  @ s1 +- s3, d1 -+ d3
    ldr r1, ={{ plan.root_half }}; muls r6, r1; muls r7, r1
    {{ add_to_both("r6", "r7", plan.twiddle_half, "r1") }}
    {{ shift_both("r6", "r7", plan.twiddle_fraction) }}
    ldr r2, [r0]; ldr r3, [r0, #4]; adds r1, r2, r3; subs r2, r3  @ s0, d0
    mov r3, r10; adds r3, r1; stm r0!, {r3, r4}; add r0, r8
    mov r3, r10; subs r3, r1, r3; stm r0!, {r3, r5}; add r0, r8
    mov r3, r11; adds r4, r2, r6; adds r5, r3, r7; stm r0!, {r4, r5}; add r0, r8
    subs r4, r2, r6; subs r5, r3, r7; stm r0!, {r4, r5}
    ldr r1, [sp]; cmp r0, r1; bne 1b
{% endcall %}


{% call routine("split_complex_block", ["int32_t *block", "int step", "const fvq_fast16_t *w"]) %}
    {{ start_block() }}
    mov lr, r2
    1:
    {{ butterfly("add r0, r12", false) }}
    stm r0!, {r4, r5}; add r0, r8; stm r0!, {r1, r2}; add r0, r8
    mov r4, r10; mov r5, r11  @ a - turned +- i gap
    subs r1, r4, r7; adds r2, r5, r6; stm r0!, {r1, r2}; add r0, r8
    adds r1, r4, r7; subs r2, r5, r6; stm r0!, {r1, r2}
    ldr r1, [sp]; cmp r0, r1; bne 1b
{% endcall %}


{% call routine("finish_complex_blocks", ["int32_t *blocks", "const fvq_fast16_t *twiddles"]) %}
    mov lr, r1; adds r0, #24; ldr r1, ={{ 4 * plan.fft_size - 32 }}; adds r1, r0; mov r8, r1; movs r1, #12; mov r12, r1
    1:
    {{ butterfly("subs r0, #16", true) }}
    {{ store_power("r4", "r5", 0) }}
    {{ store_power("r1", "r2", 8) }}
    mov r4, r10; mov r5, r11; adds r1, r4, r7; subs r2, r5, r6; subs r4, r7; adds r5, r6  @ turned - a -+ i gap
    {{ store_power("r1", "r2", 16) }}
    {{ store_power("r4", "r5", 24) }}
    add lr, r12; adds r0, #56; cmp r0, r8; bne 1b
{% endcall %}


{% call routine("mel_sums", ["const int32_t *powers", "const uint16_t *offsets", "const uint16_t *segments", "int32_t *sums"]) %}
    movs r4, #0; mov r10, r4; mov r11, r4; stm r3!, {r4}; str r4, [r3]  @ (r10, r11): the band's sum
    ldr r3, =6 * {{ plan.filters + 1 }}; adds r3, r2; mov r12, r3; mov r8, r2  @ r8: the segment; r12: the end
    1: ldrh r3, [r2]; lsls r3, #2; adds r2, r3, r1  @ r2: the end of the segment's offsets
    movs r4, #0; movs r5, #0; movs r6, #0; movs r7, #0; cmp r1, r2; beq 3f  @ (r4, r5): total; (r6, r7): ramp
    2:
{% for offset in (0, 2) %}
    ldrh r3, [r1, #{{ offset }}]; ldr r3, [r0, r3]; adds r6, r4; adds r7, r5; adds r5, r3; lsrs r3, #16; adds r4, r3
{% endfor %}
    adds r1, #4; cmp r1, r2; bne 2b
    3: add r10, r4; add r11, r5; mov r2, r8; ldrh r3, [r2, #4]; muls r6, r3; muls r7, r3  @ (r6, r7): falling
    ldrh r3, [r2, #2]; adds r2, #6; mov r8, r2; movs r2, r3; muls r2, r4; muls r3, r5; adds r6, r2; adds r7, r3
    lsls r4, #{{ plan.mel_fraction }}; lsls r5, #{{ plan.mel_fraction }}; subs r4, r6; subs r5, r7  @ (r4, r5): rising
    ldr r2, [sp]; ldr r3, [r2]; adds r6, r3; ldr r3, [r2, #4]; adds r7, r3
    stm r2!, {r6, r7}; str r2, [sp]; stm r2!, {r4, r5}
    mov r2, r8; cmp r2, r12; bne 1b
    ldr r2, [sp]; mov r4, r10; mov r5, r11; stm r2!, {r4, r5}
{% endcall %}


{% endif %}
{% call routine("group_keys", ["const int32_t *group", "const int32_t *terms", "int32_t bias", "int32_t *keys", "int m", "int32_t least"], "int32_t") %}
    ldm r0!, {r4-r7}; ldr r3, =4 * {{ plan.dimensions }}; adds r3, r1; mov lr, r3
    adds r4, r2; mov r8, r4; adds r5, r2; mov r10, r5; adds r6, r2; mov r11, r6; adds r7, r2; mov r12, r7
    1: ldm r1!, {r2}; asrs r3, r2, #16; ldm r0!, {r4-r7}  @ each line below is one quadratic()
{% for word, cost in (("r4", "r8"), ("r5", "r10"), ("r6", "r11"), ("r7", "r12")) %}
    muls {{ word }}, r2; asrs {{ word }}, #16; muls {{ word }}, r3; add {{ cost }}, {{ word }}
{% endfor %}
    cmp r1, lr; bne 1b
    mov r4, r8; mov r5, r10; mov r6, r11; mov r7, r12; ldr r3, [sp]; stm r3!, {r4-r7}
    ldr r1, [sp, #36]; ldr r0, [sp, #40]; ldr r2, [sp]  @ r1: m; r0: least; each cost at r2 becomes its key
    2: ldr r4, [r2]; asrs r4, #9; lsls r4, #9; adds r4, r1; stm r2!, {r4}; cmp r0, r4; ble 3f; movs r0, r4
    3: adds r1, #1; cmp r2, r3; bne 2b
{% endcall %}

#endif
