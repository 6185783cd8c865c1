// A lane group of the Cube on ascend950: a tile of ROWS x COLUMNS accumulators, for int8 and for float16 operands.
//
// Each beat brings 256 bits of k for each row of a and each column of b: 32 values of int8, or 16 of float16.
// Zeros fill a K tail. A beat with in_first starts from in_acc; the tile comes out three cycles after in_last.
// Where the silicon's rule is not public, this follows the model's default reading.
//
// BUG switches on one mistake; the constants in cube_lane name them.
module cube_lane_group #(
    parameter integer ROWS = 2,
    parameter integer COLUMNS = 2,
    parameter integer BUG = 0
) (
    input  logic                       clk,
    input  logic                       rst_n,
    input  logic                       in_valid,
    output logic                       in_ready,
    input  logic [       ROWS*256-1:0] in_a,
    input  logic [    COLUMNS*256-1:0] in_b,
    input  logic [ROWS*COLUMNS*32-1:0] in_acc,
    input  logic                       in_first,
    input  logic                       in_last,
    input  logic [                5:0] in_a_type,
    input  logic [                5:0] in_b_type,
    input  logic [                2:0] in_hf32,
    output logic                       out_valid,
    input  logic                       out_ready,
    output logic [ROWS*COLUMNS*32-1:0] out_y
);
  localparam logic [5:0] FLOAT16 = 6'd1;  // its GE dtype number

  wire unused_modes = ^{in_b_type, in_hf32};  // b has a's type, and HF32 is not served

  logic s1_valid, s1_last, s2_valid, s2_last;

  // The whole pipeline stops while its result waits.
  assign in_ready = out_ready || !out_valid;

  always_ff @(posedge clk) begin
    if (!rst_n) {s1_valid, s2_valid, out_valid} <= '0;
    else if (in_ready) {s1_valid, s2_valid, out_valid} <= {in_valid, s1_valid, s2_valid && s2_last};
    if (in_ready) {s1_last, s2_last} <= {in_last, s1_last};
  end

  genvar row, column;
  for (row = 0; row < ROWS; row++) begin : rows
    for (column = 0; column < COLUMNS; column++) begin : columns
      cube_lane #(.BUG(BUG)) lane (
          .clk,
          .multiply(in_ready && in_valid),
          .reduce(in_ready && s1_valid),
          .accumulate(in_ready && s2_valid),
          .is_float(in_a_type == FLOAT16),
          .first(in_first),
          .a(in_a[row*256+:256]),
          .b(in_b[column*256+:256]),
          .start(in_acc[(row*COLUMNS+column)*32+:32]),
          .acc(out_y[(row*COLUMNS+column)*32+:32])
      );
    end
  end
endmodule

// One accumulator. Stage 1 multiplies, stage 2 sums the block's products, and stage 3 adds that to the accumulator.
// verilator lint_off DECLFILENAME
module cube_lane #(
    parameter integer BUG = 0
) (
    input  logic         clk,
    input  logic         multiply,    // stage 1 takes the inputs
    input  logic         reduce,      // stage 2 takes stage 1's
    input  logic         accumulate,  // stage 3 takes stage 2's
    input  logic         is_float,
    input  logic         first,
    input  logic [255:0] a,
    input  logic [255:0] b,
    input  logic [ 31:0] start,
    output logic [ 31:0] acc
);
  localparam bit INT8_LANE_20_UNSIGNED = BUG == 1;
  localparam bit FLOAT16_LANE_5_FLUSHES = BUG == 2;
  localparam bit TIES_AWAY = BUG == 3;

  // ---- int8: an exact sum, which clamps to int32 after each block. Stage 1 has the time to sum the block too.

  function automatic logic [20:0] integer_block(input logic [255:0] row, input logic [255:0] column);
    logic signed [8:0] x, y;
    logic signed [20:0] sum;
    integer k;
    sum = 0;
    for (k = 0; k < 32; k = k + 1) begin
      x = {row[8*k+7] && !(INT8_LANE_20_UNSIGNED && k == 20), row[8*k+:8]};
      y = {column[8*k+7], column[8*k+:8]};
      sum = sum + x * y;
    end
    integer_block = sum;
  endfunction

  function automatic logic [31:0] integer_add(input logic [31:0] c, input logic [20:0] block);
    logic [32:0] sum;
    sum = {c[31], c} + {{12{block[20]}}, block};
    integer_add = sum[32] == sum[31] ? sum[31:0] : {sum[32], {31{!sum[32]}}};
  endfunction

  // ---- float16: the windowed sum of docs/operators/mmad.md. With cut(v, e) as v cut to 28 bits below 2^e:
  //
  //   e = the largest leading bit among the products     g = the sum of cut(product, e)
  //   E = the larger of e and c's leading bit            c = cut(c, E) + cut(g, E), rounded to float32
  //
  // Every exponent below has float32's bias. That of a zero is 0, so it never decides a maximum.

  localparam logic [31:0] NAN = 32'h7FFFFFFF;

  function automatic logic [5:0] leading_zeros(input logic [35:0] value);
    logic [35:0] rest;
    integer place;
    rest = value;
    for (place = 5; place >= 0; place = place - 1) begin
      leading_zeros[place] = rest >> (36 - (1 << place)) == 0;
      if (leading_zeros[place]) rest = rest << (1 << place);
    end
  endfunction

  // The exact product of two finite magnitudes that are not zero, as {exponent, 22 bits with the top one set}.
  function automatic logic [29:0] product_of(input logic [14:0] x, input logic [14:0] y);
    logic x_normal, y_normal;
    logic [21:0] product;
    logic [5:0] zeros;
    logic [7:0] exponent;
    x_normal = x[14:10] != 0;
    y_normal = y[14:10] != 0;
    product = {x_normal, x[9:0]} * {y_normal, y[9:0]};
    zeros = leading_zeros({product, 14'd0});
    // A subnormal has the exponent 1. 98 is 127 - 2 x 15 for the biases, and 1 as the product has two whole bits.
    exponent = {3'd0, x_normal ? x[14:10] : 5'd1} + {3'd0, y_normal ? y[14:10] : 5'd1} + 8'd98 - {2'd0, zeros};
    product_of = {exponent, product << zeros};
  endfunction

  // {a NaN, +inf, -inf among the products; their 16 signs; their 16 finite magnitudes, as product_of gives them}.
  function automatic logic [498:0] float_products(input logic [255:0] row, input logic [255:0] column);
    logic nan, plus_infinity, minus_infinity;
    logic [15:0] x, y, negative;
    logic [16*30-1:0] products;
    integer k;
    {nan, plus_infinity, minus_infinity} = 0;
    products = 0;
    for (k = 0; k < 16; k = k + 1) begin
      x = row[16*k+:16];
      y = column[16*k+:16];
      if (FLOAT16_LANE_5_FLUSHES && k == 5 && x[14:10] == 0) x = 0;
      negative[k] = x[15] ^ y[15];
      if (&x[14:10] || &y[14:10]) begin
        if (x[14:0] > 15'h7C00 || y[14:0] > 15'h7C00 || x[14:0] == 0 || y[14:0] == 0) nan = 1;
        else if (negative[k]) minus_infinity = 1;
        else plus_infinity = 1;
      end else if (x[14:0] != 0 && y[14:0] != 0) products[30*k+:30] = product_of(x[14:0], y[14:0]);
    end
    float_products = {nan, plus_infinity, minus_infinity, negative, products};
  endfunction

  // {the same three flags, e, g}. g is in two's complement, and its bit 28 is worth 2^e.
  function automatic logic [44:0] float_block(input logic [498:0] multiplied);
    logic [2:0] specials;
    logic [15:0] negative;
    logic [16*30-1:0] products;
    logic [7:0] e;
    logic [33:0] term, g;
    integer k;
    {specials, negative, products} = multiplied;
    e = 0;
    for (k = 0; k < 16; k = k + 1) if (products[30*k+22+:8] > e) e = products[30*k+22+:8];
    g = 0;
    for (k = 0; k < 16; k = k + 1) begin
      term = {5'd0, products[30*k+:22], 7'd0} >> (e - products[30*k+22+:8]);  // the cut, with no sticky bit
      g = g + (negative[k] ? -term : term);
    end
    float_block = {specials, e, g};
  endfunction

  // A sum whose bit 28 has this exponent, as a float32: nearest even, and flushed if it is subnormal.
  // No block of float16 products is large enough to carry a float32 to infinity.
  function automatic logic [31:0] rounded(input logic [34:0] sum, input logic [7:0] exponent);
    logic [34:0] magnitude, normalised;
    logic [5:0] zeros;
    logic [9:0] result_exponent;
    logic last, guard, sticky;
    logic [32:0] result;
    magnitude = sum[34] ? -sum : sum;
    zeros = leading_zeros({magnitude, 1'b0});
    normalised = magnitude << zeros;
    result_exponent = {2'd0, exponent} + 10'd6 - {4'd0, zeros};
    {last, guard, sticky} = {normalised[11:10], |normalised[9:0]};
    // The exponent and the fraction are one number, so a carry needs no care.
    result = {result_exponent, normalised[33:11]} + {32'd0, guard && (sticky || last || TIES_AWAY)};
    if (!normalised[34]) rounded = 0;
    else if (result[32] || result[31:23] == 0) rounded = {sum[34], 31'd0};
    else rounded = {sum[34], result[30:0]};
  endfunction

  function automatic logic [31:0] float_add(input logic [31:0] c, input logic [44:0] block);
    logic nan, plus_infinity, minus_infinity;
    logic [7:0] e, top;
    logic [33:0] g, g_cut;
    logic [28:0] c_cut;
    logic [34:0] sum;
    {nan, plus_infinity, minus_infinity, e, g} = block;
    top = c[30:23] > e ? c[30:23] : e;
    // Both are cut toward zero. A subnormal c lies far below any product, and alone it is flushed.
    c_cut = {c[30:23] != 0, c[22:0], 5'd0} >> (top - c[30:23]);
    g_cut = (g[33] ? -g : g) >> (top - e);
    sum = (c[31] ? -{6'd0, c_cut} : {6'd0, c_cut}) + (g[33] ? -{1'b0, g_cut} : {1'b0, g_cut});

    nan = nan || c[30:0] > 31'h7F800000;
    plus_infinity = plus_infinity || c == 32'h7F800000;
    minus_infinity = minus_infinity || c == 32'hFF800000;
    if (nan || (plus_infinity && minus_infinity)) float_add = NAN;
    else if (plus_infinity || minus_infinity) float_add = {minus_infinity, 31'h7F800000};
    else float_add = rounded(sum, top);
  endfunction

  // ---- The three stages

  logic s1_is_float, s1_first, s2_is_float, s2_first;
  logic [31:0] s1_start, s2_start;
  logic [20:0] s1_integer_block, s2_integer_block;
  logic [498:0] s1_float_products;
  logic [44:0] s2_float_block;

  wire [31:0] c = s2_first ? s2_start : acc;

  always_ff @(posedge clk) begin
    if (multiply) begin
      {s1_is_float, s1_first, s1_start} <= {is_float, first, start};
      if (is_float) s1_float_products <= float_products(a, b);
      else s1_integer_block <= integer_block(a, b);
    end
    if (reduce) begin
      {s2_is_float, s2_first, s2_start} <= {s1_is_float, s1_first, s1_start};
      if (s1_is_float) s2_float_block <= float_block(s1_float_products);
      else s2_integer_block <= s1_integer_block;
    end
    if (accumulate) begin
      if (s2_is_float) acc <= float_add(c, s2_float_block);
      else acc <= integer_add(c, s2_integer_block);
    end
  end
endmodule
// verilator lint_on DECLFILENAME
