// One multiplier of the Cube. E = 0 gives the int32 product of two int8; otherwise that of two finite floats, as a
// float32. A zero product is +0, as a sum cannot show its sign.
module lane #(parameter integer E = 5, F = 10) (input [E+F:0] a, input [E+F:0] b, output [31:0] y);
  localparam P = 2 * F + 2;
  generate
    if (E == 0) begin
      wire signed [P-1:0] product = $signed(a) * $signed(b);
      assign y = product;
    end else begin
      wire [E-1:0] a_field = a[E+F-1:F], b_field = b[E+F-1:F];
      wire [P-1:0] product = {|a_field, a[F-1:0]} * {|b_field, b[F-1:0]};
      reg [4:0] zeros;
      integer i;
      always @* begin
        zeros = 0;
        for (i = 0; i < P; i = i + 1) if (product[i]) zeros = P - 1 - i;
      end
      wire [23:0] normal = product << zeros << 24 - P;
      wire [7:0] field = (a_field | a_field == 0) + (b_field | b_field == 0) + 130 - (1 << E) - zeros;
      assign y = product == 0 ? 0 : {a[E+F] ^ b[E+F], field, normal[22:0]};
    end
  endgenerate
endmodule
