// A Fixpipe that follows the steps one by one: to float32, multiply, round to float32, narrow.
// It flushes subnormal float32 values. Roundings look at a guard bit and a sticky bit, and increment.
module fixpipe #(parameter integer FROM_INT = 1, TO_BYTE = 1, E = 5, F = 10, FINITE = 0) (
    input [31:0] acc, input [63:0] word, input relu, input saturate, output [(TO_BYTE ? 7 : E + F):0] y
);
  localparam BIAS = (1 << E - 1) - 1;
  localparam [E+F-1:0] INFINITY = FINITE ? -1 : -1 << F, LARGEST = INFINITY - 1;

  wire [31:0] size = acc[31] ? -acc : acc;
  reg [4:0] top;
  integer i;
  always @* begin
    top = 0;
    for (i = 0; i < 32; i = i + 1) if (size[i]) top = i;
  end
  wire [31:0] aligned = size << ~top;
  wire [30:0] converted = {8'd127 + top, aligned[30:8]} + (aligned[7] & (aligned[8] | |aligned[6:0]));
  wire [30:0] x = FROM_INT ? (acc == 0 ? 0 : converted) : acc[30:0];

  wire nan = &x[30:23] & |x[22:0];
  wire stopped = relu & acc[31] & !nan;
  wire zero = x[30:23] == 0 | word[30:23] == 0 | stopped;
  wire infinite = &x[30:23] & !stopped;
  wire sign = (acc[31] ^ word[31]) & !stopped;
  wire [34:0] raw = {1'b1, x[22:0]} * {1'b1, word[22:13]};
  wire [34:0] normal = raw[34] ? raw : raw << 1;
  wire [23:0] fraction = normal[33:11] + (normal[10] & (normal[11] | |normal[9:0]));
  wire signed [9:0] exponent = x[30:23] + word[30:23] + raw[34] + fraction[23] - 10'd254;
  wire [23:0] p = {1'b1, fraction[22:0]};

  generate
    if (TO_BYTE) begin
      wire vanishes = zero | nan | (exponent < -1 & !infinite);
      wire [3:0] places = 4'd8 - exponent[3:0];
      wire [32:0] fixed = {p, 9'b0} >> places;
      wire [9:0] whole = fixed[32:24] + (fixed[23] & (fixed[24] | |fixed[22:0]));
      wire past = infinite | exponent > 8 | whole > 255;
      wire signed [9:0] nine = vanishes ? 0 : past ? (sign ? -256 : 255) : sign ? -whole : whole;
      wire signed [9:0] moved = nine + $signed(word[45:37]);
      wire signed [9:0] low = word[46] ? -128 : 0, high = word[46] ? 127 : 255;
      assign y = moved < low ? low : moved > high ? high : moved;
    end else begin
      wire signed [10:0] field = exponent + BIAS;
      wire [10:0] under = field > 0 ? 0 : 1 - field;
      wire [4:0] places = under > F + 2 ? F + 2 : under;
      wire [F+26:0] wide = {p, {F + 3{1'b0}}} >> places;
      wire [F+9:0] rounded = {field > 0 ? field[9:0] : 10'd0, wide[F+25:26]} + (wide[25] & (wide[26] | |wide[24:0]));
      wire clamps = saturate & F < 23 | FROM_INT & F == 10;
      wire over = infinite | rounded > LARGEST;
      assign y = nan ? (clamps ? 0 : {1'b0, {E + F{1'b1}}})
               : {sign, zero ? {E + F{1'b0}} : over ? (clamps ? LARGEST : INFINITY) : rounded[E+F-1:0]};
    end
  endgenerate
endmodule
