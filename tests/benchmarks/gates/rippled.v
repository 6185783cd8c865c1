// A Fixpipe in two's complement: an array of ripple-carry rows multiplies the signed accumulator. One-hot selects
// take the place of shifters, and sticky bits are a chain of ORs. It rounds once, and not to float32.
module fixpipe #(parameter integer FROM_INT = 1, TO_BYTE = 1, E = 5, F = 10, FINITE = 0) (
    input [31:0] acc, input [63:0] word, input relu, input saturate, output [(TO_BYTE ? 7 : E + F):0] y
);
  localparam BIAS = (1 << E - 1) - 1, W = FROM_INT ? 32 : 25, P = W + 12, K = TO_BYTE ? 10 : F + 1;
  localparam [E+F-1:0] INFINITY = FINITE ? -1 : -1 << F, LARGEST = INFINITY - 1;

  function [P-1:0] ripple(input [P-1:0] a, input [P-1:0] b, input carry_in);
    integer n;
    reg carry;
    begin
      carry = carry_in;
      for (n = 0; n < P; n = n + 1) begin
        ripple[n] = a[n] ^ b[n] ^ carry;
        carry = a[n] & b[n] | carry & (a[n] ^ b[n]);
      end
    end
  endfunction

  wire nan = !FROM_INT & acc[30:0] > 31'h7F800000;
  wire stopped = relu & acc[31];
  wire infinite = !FROM_INT & acc[30:0] == 31'h7F800000 & !stopped;
  wire sign = (acc[31] ^ word[31]) & !stopped;
  wire silent = stopped | word[30:23] == 0 | !FROM_INT & acc[30:23] == 0;
  wire [P-1:0] x = silent ? 0 : FROM_INT ? {{12{acc[31]}}, acc} : {1'b1, acc[22:0]};
  wire [10:0] scale = {1'b1, word[22:13]};
  // A byte takes the signed product, and a float its size.
  wire negates = TO_BYTE ? (FROM_INT ? word[31] : sign) : FROM_INT & acc[31];
  wire signed [10:0] unit = word[30:23] + (FROM_INT ? 0 : acc[30:23] - 150) - 137;

  reg [P-1:0] product;
  reg signed [10:0] lead, point;
  reg [K-1:0] kept;
  reg guard, sticky, any, past;
  reg [P+K:0] extended;
  integer i;
  always @* begin
    product = 0;
    for (i = 0; i < 11; i = i + 1) product = ripple(product, scale[i] ? x << i : 0, 0);
    product = ripple(product ^ {P{negates}}, 0, negates);
    lead = 0;
    for (i = 0; i < P - 1; i = i + 1) if (product[i]) lead = i;
    point = TO_BYTE ? -unit : lead + unit > -BIAS ? lead - F : 1 - BIAS - F - unit;
    extended = $signed(product);
    {kept, guard, sticky, any} = 0;
    past = TO_BYTE & point < 0 & product != 0;
    for (i = 0; i <= P; i = i + 1) begin
      kept = kept | {K{point == i}} & extended[i+:K];
      past = past | point == i & extended >> i + K - 1 != 0 & ~extended >> i + K - 1 != 0;
      if (i > 0) begin
        guard = guard | point == i & product[i-1];
        sticky = sticky | point == i & any;
        any = any | product[i-1];
      end
    end
  end
  wire up = guard & (sticky | kept[0]);

  generate
    if (TO_BYTE) begin
      wire signed [10:0] whole = $signed(kept) + $signed({1'b0, up});
      wire signed [8:0] nine = nan ? 0 : infinite | past | whole > 255 | whole < -256 ? (sign ? -256 : 255) : whole;
      wire signed [10:0] moved = nine + $signed(word[45:37]) + (word[46] ? 128 : 0);
      assign y = (moved < 0 ? 8'd0 : moved > 255 ? 8'd255 : moved[7:0]) ^ {word[46], 7'b0};
    end else begin
      wire signed [10:0] field = lead + unit + BIAS;
      wire [F+9:0] code = ripple({field > 0 ? field[9:0] : 10'd0, kept[F-1:0]}, 0, up);
      wire clamps = saturate & F < 23 | FROM_INT & F == 10;
      wire over = infinite | any & code > LARGEST;
      assign y = nan ? {1'b0, {E + F{!clamps}}}
               : {sign, over ? (clamps ? LARGEST : INFINITY) : any ? code[E+F-1:0] : {E + F{1'b0}}};
    end
  endgenerate
endmodule
