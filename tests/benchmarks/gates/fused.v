// A Fixpipe that rounds once: a radix-4 Booth multiplier takes the accumulator as it is, subnormals too, and the exact
// product is normalised by halving. Roundings add a half, and clear the last bit after a tie.
module fixpipe #(parameter integer FROM_INT = 1, TO_BYTE = 1, E = 5, F = 10, FINITE = 0) (
    input [31:0] acc, input [63:0] word, input relu, input saturate, output [(TO_BYTE ? 7 : E + F):0] y
);
  localparam BIAS = (1 << E - 1) - 1, W = FROM_INT ? 32 : 24, P = W + 11;
  localparam [E+F-1:0] INFINITY = FINITE ? -1 : -1 << F, LARGEST = INFINITY - 1;

  wire special = !FROM_INT & &acc[30:23];
  wire nan = special & |acc[22:0];
  wire passes = !(relu & acc[31]);
  wire infinite = special & passes;
  wire sign = (acc[31] ^ word[31]) & passes;
  wire [W-1:0] size = FROM_INT ? (acc ^ {32{acc[31]}}) + acc[31] : {|acc[30:23], acc[22:0]};
  wire [12:0] digits = {1'b0, |word[30:23], word[22:13], 1'b0} & {13{passes}};

  reg [P-1:0] product, row;
  integer i;
  always @* begin
    product = 0;
    for (i = 0; i < 12; i = i + 2) begin
      row = digits[i+1] ^ digits[i] ? size : digits[i+2] ^ digits[i+1] ? size << 1 : 0;
      product = product + ((row ^ {P{digits[i+2]}}) << i) + ({{P{1'b0}}, digits[i+2]} << i);
    end
  end
  // The weight of the product's top bit.
  wire signed [10:0] top = word[30:23] + (FROM_INT ? 0 : (acc[30:23] | acc[30:23] == 0) - 150) + P - 138;

  generate
    if (TO_BYTE) begin
      wire signed [10:0] point = P - 1 - top;
      wire [5:0] places = point < 0 ? 0 : point > P + 1 ? P + 1 : point;
      wire [P+1:0] below = ~({P + 2{1'b1}} << places);
      wire [P+1:0] sum = product + (below ^ below >> 1);
      wire tie = places != 0 & (sum & below) == 0;
      wire [P+1:0] whole = sum >> places & ~{{P + 1{1'b0}}, tie};
      wire past = infinite | |whole[P+1:8];
      wire [8:0] nine = nan ? 0 : past ? {sign, {8{!sign}}} : ({1'b0, whole[7:0]} ^ {9{sign}}) + sign;
      wire [9:0] moved = {nine[8], nine} + {word[45], word[45:37]};
      wire fits = word[46] ? moved[9:7] == 0 | moved[9:7] == 7 : moved[9:8] == 0;
      assign y = fits ? moved[7:0] : {8{!moved[9]}} ^ {word[46], 7'b0};
    end else begin
      reg [P-1:0] normal;
      reg [5:0] zeros;
      always @* begin
        normal = product;
        for (i = 5; i >= 0; i = i - 1) begin
          zeros[i] = normal >> P - (1 << i) == 0;
          if (zeros[i]) normal = normal << (1 << i);
        end
      end
      wire signed [11:0] less_one = top - $signed({1'b0, zeros}) + BIAS - 1;
      wire vanishes = !normal[P-1] | less_one < -F - 1;
      wire [4:0] places = less_one < 0 ? -less_one : 0;
      wire [P:0] below = ~({P + 1{1'b1}} << P - 1 - F << places);
      wire [P:0] sum = normal + (below ^ below >> 1);
      wire [F+1:0] kept = sum[P:P-1-F] >> places & ~{{F + 1{1'b0}}, (sum & below) == 0};
      wire [F+10:0] code = {less_one < 0 ? 11'd0 : less_one[10:0], {F{1'b0}}} + kept;
      wire clamps = saturate & F < 23 | FROM_INT & F == 10;
      wire over = infinite | !vanishes & code >= INFINITY;
      assign y = nan ? {1'b0, {E + F{!clamps}}}
               : {sign, over ? (clamps ? LARGEST : INFINITY) : code[E+F-1:0] & {E + F{!vanishes}}};
    end
  endgenerate
endmodule
