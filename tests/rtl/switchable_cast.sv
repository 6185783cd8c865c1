// The example converter with +bug=N, and with +quirk=NAME a misbehaviour around it. +show prints each input.
// +replay=FILE gives the file's hex words in place of the results.
module switchable_cast (
    input  logic        clk, rst_n, in_valid, in_saturate, out_ready,
    input  logic [63:0] in_x,
    input  logic [ 2:0] in_round_mode,
    input  logic [ 5:0] in_x_type, in_y_type,
    output logic        in_ready, out_valid,
    output logic [63:0] out_y
);
  int bug, cycles = 0, results = 0;
  logic [8*24-1:0] quirk;
  bit show;
  initial begin
    if (!$value$plusargs("bug=%d", bug)) bug = 0;
    if (!$value$plusargs("quirk=%s", quirk)) quirk = 0;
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

  wire awake = quirk == "slow" ? cycles % 50 == 0 : quirk != "never_accepts";
  wire [5:0] ready, valid;
  wire [47:0] y;
  genvar each;
  for (each = 0; each < 6; each++) begin : variant
    f32_to_hifloat8 #(.BUG(each)) block (
        .clk, .rst_n, .in_round_mode, .in_saturate,
        .in_valid((in_valid || quirk == "ignores_valid") && awake),
        .in_ready(ready[each]),
        .in_x(each == bug ? in_x[31:0] : 32'd0),
        .out_valid(valid[each]),
        .out_ready((out_ready || quirk == "ignores_ready") && awake),
        .out_y(y[8*each+:8])
    );
  end

  wire [7:0] result = y[8*bug+:8];
  assign in_ready =
      quirk == "copy" ? out_ready :
      quirk == "x_ready" ? 1'bx :
      ready[bug] && awake;
  assign out_valid =
      quirk == "copy" ? in_valid :
      quirk == "never_answers" || quirk == "loses_one" && results == 3 ? 1'b0 :
      quirk == "always_answers" || quirk == "answers_late" && cycles == 500 ? 1'b1 :
      quirk == "x_valid" ? 1'bx :
      valid[bug] && awake;
  assign out_y =
      replay != 0 ? replayed :
      quirk == "copy" ? in_x :
      quirk == "x_data" ? {56'd0, 4'bx, result[3:0]} :
`ifndef VERILATOR
      quirk == "z_data" ? {56'd0, 4'bz, result[3:0]} :
`endif
      quirk == "never_infinite" && result == 8'h6F ? 64'h6E :
      64'(result);

  always @(posedge clk) begin
    cycles <= cycles + 1;
    if (rst_n && valid[bug] && out_ready) results <= results + 1;
    if (quirk == "finishes" && cycles == 12) $finish;
    if (show && in_valid && in_ready)
      $display("input %0h %0d %0d %0d %0d", in_x, in_round_mode, in_saturate, in_x_type, in_y_type);
  end
endmodule
