// Prints each beat of the bench for mmad_mx, and answers each last one at once, with zeros.
module beat_printer #(parameter int ROWS = `ROWS, COLUMNS = `COLUMNS, K_BITS = `K_BITS, SCALES = 1) (
    input  logic                        clk, rst_n, in_valid, in_first, in_last, out_ready,
    input  logic [     ROWS*K_BITS-1:0] in_a,
    input  logic [  COLUMNS*K_BITS-1:0] in_b,
    input  logic [   ROWS*SCALES*8-1:0] in_a_scale,
    input  logic [COLUMNS*SCALES*8-1:0] in_b_scale,
    input  logic [ ROWS*COLUMNS*32-1:0] in_acc,
    input  logic [                63:0] in_k_mask,
    input  logic [                 5:0] in_a_type, in_b_type,
    output logic                        in_ready, out_valid,
    output logic [ ROWS*COLUMNS*32-1:0] out_y
);
  assign {in_ready, out_valid, out_y} = {out_ready, in_valid && in_last, {ROWS * COLUMNS{32'd0}}};

  always @(posedge clk)
    if (in_valid && in_ready)
      $display("beat %0h %0h %0h %0h %0h %0h %0h %0h %0h %0h", in_a, in_b, in_a_scale, in_b_scale, in_first ? in_acc : 0,
               in_first, in_last, in_k_mask, in_a_type, in_b_type);
endmodule
