// The example Cube, with +quirk=NAME a misbehaviour around it. +replay=FILE gives the file's hex words as the results.
module switchable_cube (
    input  logic         clk, rst_n, in_valid, in_first, in_last, out_ready,
    input  logic [511:0] in_a,
    input  logic [767:0] in_b,
    input  logic [191:0] in_acc,
    input  logic [  5:0] in_a_type, in_b_type,
    input  logic [  2:0] in_hf32,
    output logic         in_ready, out_valid,
    output logic [191:0] out_y
);
  int cycles = 0, replay = 0, fields;
  string replay_path;
  logic [8*24-1:0] quirk;
  logic [191:0] replayed, late_acc = 0;
  initial begin
    if (!$value$plusargs("quirk=%s", quirk)) quirk = 0;
    if ($value$plusargs("replay=%s", replay_path)) begin
      replay = $fopen(replay_path, "r");
      fields = $fscanf(replay, "%h", replayed);
    end
  end

  wire awake = quirk == "slow" ? cycles % 20 == 0 : quirk != "never_accepts";
  wire ready, valid;
  wire [191:0] y;
  cube_lane_group #(.ROWS(2), .COLUMNS(3)) block (
      .clk, .rst_n, .in_a, .in_b, .in_a_type, .in_b_type, .in_hf32,
      .in_valid((in_valid || quirk == "ignores_valid") && awake),
      .in_ready(ready),
      .in_acc(quirk == "no_bias" ? 192'd0 : quirk == "late_bias" ? late_acc : in_acc),
      .in_first(quirk == "stateless" || (in_first && quirk != "never_first")),
      .in_last(quirk == "stateless" || in_last),
      .out_valid(valid),
      .out_ready((out_ready || quirk == "ignores_ready") && awake),
      .out_y(y)
  );

  assign in_ready = ready && awake;
  assign out_valid = quirk == "answers_late" && cycles == 900 || valid && awake && quirk != "never_answers";
  assign out_y = replay != 0 ? replayed : quirk == "x_data" ? {y[191:33], 1'bx, y[31:0]} : y;

  always @(posedge clk) begin
    cycles <= cycles + 1;
    late_acc <= in_acc;
    if (replay != 0 && out_valid && out_ready) fields = $fscanf(replay, "%h", replayed);
  end
endmodule
