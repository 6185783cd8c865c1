// LANES of dequant_i32_to_f16 side by side, as a Fixpipe has them. A lane that in_mask leaves out is given zeros.
//
// BUG is one of that module's mistakes. It strikes BUG_LANE alone, or every lane if that is -1.
module dequant_lanes #(
    parameter integer LANES = 4,
    parameter integer BUG = 0,
    parameter integer BUG_LANE = -1
) (
    input  logic                clk,
    input  logic                rst_n,
    input  logic                in_valid,
    output logic                in_ready,
    input  logic [LANES*32-1:0] in_acc,
    input  logic [LANES*64-1:0] in_scale,
    input  logic [   LANES-1:0] in_mask,
    input  logic                in_relu,
    input  logic                in_saturate,
    output logic                out_valid,
    input  logic                out_ready,
    output logic [LANES*16-1:0] out_y
);
  // The lanes run in step, so they all give the same handshake.
  wire [LANES-1:0] ready, valid;
  assign in_ready  = &ready;
  assign out_valid = &valid;

  genvar lane;
  for (lane = 0; lane < LANES; lane++) begin : lanes
    dequant_i32_to_f16 #(.BUG(BUG_LANE == -1 || BUG_LANE == lane ? BUG : 0)) dequant (
        .clk,
        .rst_n,
        .in_valid,
        .in_ready(ready[lane]),
        .in_acc(in_mask[lane] ? in_acc[32*lane+:32] : 32'd0),
        .in_scale(in_mask[lane] ? in_scale[64*lane+:64] : 64'd0),
        .in_relu,
        .in_saturate,
        .out_valid(valid[lane]),
        .out_ready,
        .out_y(out_y[16*lane+:16])
    );
  end
endmodule
