"""Ten bugs planted in the example RTL, written down with no knowledge of the vectors or of the known faults."""

from typing import NamedTuple


class Bug(NamedTuple):
    name: str
    file: str  # in examples/rtl
    old: str
    new: str
    strikes: str


BUGS = (
    Bug(
        "int8_k27_product_15_bits",
        "cube_lane_group.sv",
        "sum = sum + x * y;",
        "sum = sum + (k == 27 ? 21'($signed(15'(x * y))) : 21'(x * y));",
        "The int8 multiplier of k lane 27 is a bit too narrow, so -128 x -128 gives -16384 there.",
    ),
    Bug(
        "int8_clamp_symmetric",
        "cube_lane_group.sv",
        "{sum[32], {31{!sum[32]}}};",
        "{sum[32], {30{!sum[32]}}, 1'b1};",
        "An int8 sum that overflows downward clamps to -2^31 + 1, in every accumulator.",
    ),
    Bug(
        "f16_k11_inf_times_zero",
        "cube_lane_group.sv",
        "x[14:0] == 0 || y[14:0] == 0) nan = 1;",
        "x[14:0] == 0 || (y[14:0] == 0 && k != 11)) nan = 1;",
        "In float16 k lane 11, an infinite a times a zero b gives an infinity, not NaN.",
    ),
    Bug(
        "f16_block_sum_floored",
        "cube_lane_group.sv",
        "g_cut = (g[33] ? -g : g) >> (top - e);",
        "g_cut = $signed(g) >>> (top - e);\n    if (g[33]) g_cut = -g_cut;",
        "A negative float16 block sum is cut downward, not toward zero, when it is aligned to a larger accumulator.",
    ),
    Bug(
        "last_column_b_bit_255_lost",
        "cube_lane_group.sv",
        ".b(in_b[column*256+:256]),",
        ".b(256'(in_b[COLUMNS*256-2:0] >> column * 256)),",
        "The b bus is a bit short: the last column loses the sign of int8 k lane 31 and of float16 k lane 15.",
    ),
    Bug(
        "first_ignores_stall",
        "cube_lane_group.sv",
        "    if (accumulate) begin\n",
        "    s2_first <= s1_first;\n    if (accumulate) begin\n",
        "Stage 2's first flag moves on during a stall, so a held beat takes the flag of the beat behind it.",
    ),
    Bug(
        "lane_2_scale_mask_of_lane_3",
        "dequant_lanes.sv",
        ".in_scale(in_mask[lane] ?",
        ".in_scale(in_mask[lane == 2 ? 3 : lane] ?",
        "Lane 2's scale is gated by lane 3's mask bit, so lane 2 gives zero in a tail of exactly three elements.",
    ),
    Bug(
        "acc_sticky_short",
        "dequant_i32_to_f16.sv",
        "|aligned[6:0]",
        "|aligned[6:2]",
        "int32 to float32 leaves bit 0 out of the sticky when |acc| >= 2^30, so one above a tie rounds as a tie.",
    ),
    Bug(
        "round_up_to_infinity",
        "dequant_i32_to_f16.sv",
        "s2_exponent > 15 || rounded > LARGEST ? LARGEST",
        "s2_exponent > 15 ? LARGEST",
        "Overflow is tested before rounding only, so magnitudes from 65520 to under 65536 give infinity in every lane.",
    ),
    Bug(
        "saturate_a_stage_early",
        "dequant_i32_to_f16.sv",
        "nan_result = s2_saturate ?",
        "nan_result = s1_saturate ?",
        "A NaN result takes the saturate mode of the cycle behind it, so it is wrong only where the mode changes.",
    ),
)
