// TransQuantParamV2 with no register, so that the bench meets a latency of zero.
module scale_packer (
    input  logic        clk, rst_n, in_valid, in_round_mode, out_ready,
    input  logic [31:0] in_scale, in_offset,
    output logic        in_ready, out_valid,
    output logic [63:0] out_y
);
  wire [31:0] rounded =
      !in_round_mode || &in_scale[30:23] ? in_scale :
      in_scale[30:23] == 0 ? {in_scale[31], 31'd0} :
      in_scale + 32'hFFF + 32'(in_scale[13]);

  // The offset's magnitude with 24 fraction bits. That is exact from 0.5 to 256, and anything smaller rounds to 0.
  wire [ 7:0] exponent = in_offset[30:23];
  wire [32:0] fixed = exponent < 126 ? 33'd0 : 33'({1'b1, in_offset[22:0]}) << (exponent - 8'd126);
  wire [ 8:0] whole = exponent >= 135 ? 9'd256 : fixed[32:24] + 9'(fixed[23] && (fixed[24] || |fixed[22:0]));
  wire [ 8:0] offset = in_offset[30:0] > 31'h7F80_0000 ? 9'd0 : in_offset[31] ? -whole : whole[8] ? 9'd255 : whole;

  assign {in_ready, out_valid} = {out_ready, in_valid};
  assign out_y = {17'd0, 1'b1, offset, 5'd0, rounded[31:13], 13'd0};
endmodule
