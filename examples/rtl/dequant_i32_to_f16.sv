// The Fixpipe's DEQF16 mode on ascend950: an int32 accumulator times the scale in a 64-bit word, as float16.
// Three stages, one element a cycle. Each rounds to nearest even, which is the default reading of the open questions.
//
// BUG switches on one mistake. Each constant below is named after the fault that `ascend-sim check --explain` reports.
module dequant_i32_to_f16 #(
    parameter integer BUG = 0
) (
    input  logic        clk,
    input  logic        rst_n,
    input  logic        in_valid,
    output logic        in_ready,
    input  logic [31:0] in_acc,
    input  logic [63:0] in_scale,
    input  logic        in_relu,
    input  logic        in_saturate,  // only turns NaN into 0: this mode clamps overflow regardless
    output logic        out_valid,
    input  logic        out_ready,
    output logic [15:0] out_y
);
  localparam bit STICKY_LOST = BUG == 1;
  localparam bit SUBNORMAL_RESULTS_FLUSHED = BUG == 2;
  localparam bit SCALE_LAST_BIT_LOST = BUG == 3;
  localparam bit RELU_AFTER_SCALE = BUG == 4;
  localparam bit NEGATIVE_ZERO_LOST = BUG == 5;

  localparam logic [14:0] LARGEST = 15'h7BFF;
  localparam logic [15:0] NAN = 16'h7FFF;

  function automatic logic rounds_up(input logic last, input logic guard, input logic sticky);
    rounds_up = guard && (sticky || last);
  endfunction

  function automatic logic [4:0] leading_zeros(input logic [31:0] value);
    logic [4:0] count;
    integer step;
    count = 0;
    for (step = 16; step > 0; step = step / 2) if ((value << count) >> (32 - step) == 0) count = count + 5'(step);
    leading_zeros = count;
  endfunction

  // Bits 31:13 of the word are the top of a float32. The other fields serve byte outputs and other chips.
  wire       scale_sign = in_scale[31];
  wire [7:0] scale_exponent = in_scale[30:23];
  wire [9:0] scale_fraction = {in_scale[22:14], in_scale[13] && !SCALE_LAST_BIT_LOST};
  wire       unused_fields = ^{in_scale[63:32], in_scale[12:0]};

  // Stage 1: the accumulator becomes a float32. Its exponent and fraction are one number, so a carry needs no care.
  wire        negative = in_acc[31];
  wire [31:0] absolute = negative ? -in_acc : in_acc;
  wire [ 4:0] zeros = leading_zeros(absolute);
  wire [30:0] aligned = 31'(absolute << zeros);
  wire [27:0] acc_float = {5'd31 - zeros, aligned[30:8]} + 28'(rounds_up(aligned[8], aligned[7], |aligned[6:0]));

  wire product_sign = negative ^ scale_sign;
  wire product_nan = scale_exponent == 8'hFF && (scale_fraction != 0 || in_acc == 0);
  wire product_negative = product_sign && !product_nan && in_acc != 0 && in_scale[30:13] != 0;
  wire rectified = in_relu && (RELU_AFTER_SCALE ? product_negative : negative);

  // A zero, subnormal or infinite scale needs no path of its own: its exponent puts the product far out of range.
  logic s1_valid, s1_sign, s1_zero, s1_nan, s1_saturate;
  logic signed [9:0] s1_exponent;
  logic       [23:0] s1_acc;
  logic       [10:0] s1_scale;

  // Stage 2: multiply, and round the product to float32's 24 bits.
  wire [34:0] product = s1_acc * s1_scale;
  wire [33:0] normalised = product[34] ? product[33:0] : {product[32:0], 1'b0};
  wire [32:0] product_float = {s1_exponent + 10'(product[34]), normalised[33:11]}
      + 33'(rounds_up(normalised[11], normalised[10], |normalised[9:0]));

  logic s2_valid, s2_sign, s2_zero, s2_nan, s2_saturate;
  logic signed [9:0] s2_exponent;
  logic       [22:0] s2_fraction;

  // Stage 3: narrow to float16. A subnormal result is shifted right first; past 12 places it is zero anyway.
  wire        subnormal = s2_exponent < -14;
  wire [ 3:0] shift = !subnormal ? 4'd0 : s2_exponent < -26 ? 4'd12 : 4'(-10'sd14 - s2_exponent);
  wire [34:0] shifted = 35'({1'b1, s2_fraction, 12'd0} >> shift);
  wire [ 4:0] exponent_field = subnormal ? 5'd0 : 5'(s2_exponent + 10'sd15);
  wire        sticky = |shifted[23:0] && !STICKY_LOST;
  wire [14:0] rounded = {exponent_field, shifted[34:25]} + 15'(rounds_up(shifted[25], shifted[24], sticky));

  wire        flushed = SUBNORMAL_RESULTS_FLUSHED && rounded[14:10] == 0;
  wire [14:0] magnitude = s2_zero ? 15'd0 : s2_exponent > 15 || rounded > LARGEST ? LARGEST : flushed ? 15'd0 : rounded;
  wire        sign = s2_sign && !(NEGATIVE_ZERO_LOST && magnitude == 0);
  wire [15:0] nan_result = s2_saturate ? 16'h0000 : NAN;

  // The whole pipeline stops while its result waits.
  assign in_ready = out_ready || !out_valid;

  always_ff @(posedge clk) begin
    if (!rst_n) {s1_valid, s2_valid, out_valid} <= '0;
    else if (in_ready) {s1_valid, s2_valid, out_valid} <= {in_valid, s1_valid, s2_valid};

    if (in_ready) begin
      s1_exponent <= 10'(acc_float[27:23]) + 10'(scale_exponent) - 10'd127;
      s1_acc      <= {1'b1, acc_float[22:0]};
      s1_scale    <= {1'b1, scale_fraction};
      s1_sign     <= product_sign && !rectified;
      s1_zero     <= in_acc == 0 || rectified;
      s1_nan      <= product_nan && !rectified;
      s1_saturate <= in_saturate;

      {s2_exponent, s2_fraction} <= product_float;
      {s2_sign, s2_zero, s2_nan, s2_saturate} <= {s1_sign, s1_zero, s1_nan, s1_saturate};

      out_y <= s2_nan ? nan_result : {sign, magnitude};
    end
  end
endmodule
