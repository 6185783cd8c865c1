// The example dequantizer with +bug=N. +show prints each input.
// +replay=FILE gives the file's hex words in place of the results.
module switchable_fixpipe (
    input  logic        clk, rst_n, in_valid, in_relu, in_saturate, in_scaled, out_ready,
    input  logic [31:0] in_acc,
    input  logic [63:0] in_scale,
    input  logic [ 2:0] in_round_mode,
    input  logic [ 5:0] in_acc_type, in_y_type,
    output logic        in_ready, out_valid,
    output logic [63:0] out_y
);
  int bug;
  bit show;
  initial begin
    if (!$value$plusargs("bug=%d", bug)) bug = 0;
    show = $test$plusargs("show") != 0;
  end

  int replay = 0, fields;
  string replay_path;
  logic [63:0] replayed;
  initial
    if ($value$plusargs("replay=%s", replay_path)) begin
      replay = $fopen(replay_path, "r");
      fields = $fscanf(replay, "%h", replayed);
    end
  always @(posedge clk) if (replay != 0 && out_valid && out_ready) fields = $fscanf(replay, "%h", replayed);

  wire [5:0] ready, valid;
  wire [95:0] y;
  genvar each;
  for (each = 0; each < 6; each++) begin : variant
    dequant_i32_to_f16 #(.BUG(each)) block (
        .clk, .rst_n, .in_valid, .in_acc, .in_scale, .in_relu, .in_saturate, .out_ready,
        .in_ready(ready[each]),
        .out_valid(valid[each]),
        .out_y(y[16*each+:16])
    );
  end
  assign {in_ready, out_valid} = {ready[bug], valid[bug]};
  assign out_y = replay != 0 ? replayed : 64'(y[16*bug+:16]);

  always @(posedge clk)
    if (show && in_valid && in_ready)
      $display("input %0h %0h %0d %0d %0d %0d %0d %0d", in_acc, in_scale, in_relu, in_saturate, in_acc_type, in_y_type,
               in_scaled, in_round_mode);
endmodule
