// float32 to HiFloat8, as the Cast instruction does it. Two stages, one element a cycle.
//
// BUG switches on one mistake. Each constant below is named after the fault that `ascend-sim check --explain` reports.
module f32_to_hifloat8 #(
    parameter integer BUG = 0
) (
    input  logic        clk,
    input  logic        rst_n,
    input  logic        in_valid,
    output logic        in_ready,
    input  logic [31:0] in_x,
    input  logic [ 2:0] in_round_mode,  // 4 is round, 7 is hybrid
    input  logic        in_saturate,
    output logic        out_valid,
    input  logic        out_ready,
    output logic [ 7:0] out_y
);
  localparam bit HYBRID_STRICT_COMPARISON = BUG == 1;
  localparam bit HYBRID_RANGE_TOO_WIDE = BUG == 2;
  localparam bit HIFLOAT8_NEGATIVE_ZERO = BUG == 3;
  localparam bit NAN_NOT_ZEROED = BUG == 4;
  localparam bit INFINITY_NOT_SATURATED = BUG == 5;

  localparam logic [2:0] HYBRID = 3'd7;
  localparam logic [6:0] LARGEST = 7'h6E, INFINITY = 7'h6F;
  localparam logic [7:0] NAN = 8'h80;

  // Stage 1: round to the precision that HiFloat8 has at this exponent.
  wire signed [8:0] exponent = {1'b0, in_x[30:23]} - 9'd127;
  wire        [8:0] distance = exponent < 0 ? -exponent : exponent;
  wire       [22:0] fraction = in_x[22:0];
  wire        [1:0] kept_bits = distance <= 3 ? 2'd3 : distance <= 7 ? 2'd2 : distance <= 15 ? 2'd1 : 2'd0;
  wire        [2:0] kept = fraction[22:20] & ~(3'b111 >> kept_bits);

  // How far the input lies from its lower neighbour to its upper, in 14 bits. Below 2^-22 the lower one is zero.
  wire [13:0] position = exponent == -23 ? {1'b1, fraction[22:10]} : 14'(fraction >> (4'd9 - 4'(kept_bits)));
  wire [13:0] threshold = in_x[13:0];
  wire to_nearest = in_round_mode != HYBRID || distance <= (HYBRID_RANGE_TOO_WIDE ? 4 : 3);
  wire reaches_threshold = HYBRID_STRICT_COMPARISON ? position > threshold : position >= threshold;
  wire round_up = to_nearest ? position[13] : reaches_threshold;

  // A carry out of the mantissa lands in the exponent.
  wire [11:0] rounded = {exponent, kept} + (round_up ? 12'd8 >> kept_bits : 12'd0);

  logic s1_valid, s1_sign, s1_nan, s1_infinite, s1_overflow, s1_saturate;
  logic signed [8:0] s1_exponent;
  logic        [2:0] s1_mantissa;

  // Stage 2: encode. A prefix gives the exponent's width, and its leading 1 is left out.
  wire       below_one = s1_exponent < 0;
  wire [8:0] s1_distance = below_one ? -s1_exponent : s1_exponent;
  wire [6:0] finite =
      s1_exponent < -22 ? 7'd0 :
      s1_exponent < -15 ? {4'b0000, 3'(s1_exponent + 9'sd23)} :
      s1_distance == 0  ? {4'b0001, s1_mantissa} :
      s1_distance == 1  ? {3'b001, below_one, s1_mantissa} :
      s1_distance <= 3  ? {2'b01, below_one, s1_distance[0], s1_mantissa} :
      s1_distance <= 7  ? {2'b10, below_one, s1_distance[1:0], s1_mantissa[2:1]} :
                          {2'b11, below_one, s1_distance[2:0], s1_mantissa[2]};

  wire       too_large = s1_overflow || finite == INFINITY;
  wire       clamps = s1_saturate && !(INFINITY_NOT_SATURATED && s1_infinite);
  wire [6:0] magnitude = !too_large ? finite : clamps ? LARGEST : INFINITY;
  wire       sign = s1_sign && (magnitude != 0 || HIFLOAT8_NEGATIVE_ZERO);  // the code of -0 is NaN
  wire [7:0] nan_result = s1_saturate && !NAN_NOT_ZEROED ? 8'h00 : NAN;

  // The whole pipeline stops while its result waits.
  assign in_ready = out_ready || !out_valid;

  always_ff @(posedge clk) begin
    if (!rst_n) {s1_valid, out_valid} <= '0;
    else if (in_ready) {s1_valid, out_valid} <= {in_valid, s1_valid};

    if (in_ready) begin
      {s1_exponent, s1_mantissa} <= rounded;
      s1_sign     <= in_x[31];
      s1_nan      <= in_x[30:0] > 31'h7F80_0000;
      s1_infinite <= in_x[30:0] == 31'h7F80_0000;
      s1_overflow <= in_x[30:0] >= 31'h4720_0000;  // 40960, in either mode
      s1_saturate <= in_saturate;

      out_y <= s1_nan ? nan_result : {sign, magnitude};
    end
  end
endmodule
