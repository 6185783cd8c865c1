// Drives both example blocks with a set's inputs, and asks the model for each expected value through DPI-C.
// Plusargs: +set=SET +cases=FILE +dump=DUMP, where dpi_cases.py wrote FILE. docs/dpi.md has the commands.
module dpi_tb #(
    parameter integer CAST_BUG = 0,
    parameter integer DEQUANT_BUG = 0
);
  import ascend_sim_pkg::*;

  localparam int PATIENCE = 100;  // cycles that a block may take to answer
  localparam int SHOWN_MISMATCHES = 10;

  logic clk = 0, rst_n = 0, in_valid = 0;
  logic is_cast, hybrid, relu, saturate;
  logic [31:0] operand;
  logic [63:0] word;

  logic cast_ready, cast_valid, dequant_ready, dequant_valid;
  logic [7:0] cast_y;
  logic [15:0] dequant_y;

  f32_to_hifloat8 #(.BUG(CAST_BUG)) converter (
      .clk, .rst_n, .in_valid(in_valid && is_cast), .in_ready(cast_ready),
      .in_x(operand), .in_round_mode(3'(hybrid ? ASIM_HYBRID : ASIM_ROUND)), .in_saturate(saturate),
      .out_valid(cast_valid), .out_ready(1'b1), .out_y(cast_y));

  dequant_i32_to_f16 #(.BUG(DEQUANT_BUG)) dequant (
      .clk, .rst_n, .in_valid(in_valid && !is_cast), .in_ready(dequant_ready),
      .in_acc(operand), .in_scale(word), .in_relu(relu), .in_saturate(saturate),
      .out_valid(dequant_valid), .out_ready(1'b1), .out_y(dequant_y));

  wire in_ready = is_cast ? cast_ready : dequant_ready;
  wire out_valid = is_cast ? cast_valid : dequant_valid;
  wire [15:0] y = is_cast ? 16'(cast_y) : dequant_y;

  asim_chip chip;
  string set, dump;
  int compared = 0, mismatches = 0;

  // What the model makes of the inputs that are on the ports now.
  function automatic logic [15:0] predict();
    asim_cast_config cast = '{
        source: ASIM_FLOAT32, target: ASIM_HIFLOAT8, round_mode: hybrid ? ASIM_HYBRID : ASIM_ROUND,
        saturate: int'(saturate)};
    asim_fixpipe_config deqf16 = '{
        source: ASIM_INT32, target: ASIM_FLOAT16, scaled: 1, round_mode: ASIM_RINT, relu: int'(relu),
        saturate: int'(saturate)};
    if (is_cast) return 16'(asim_cast_one(chip, cast, 64'(operand)));
    return 16'(asim_fixpipe_one(chip, deqf16, operand, word));
  endfunction

  function automatic int open_file(string path, bit for_writing = 0);
    int file;
    if (for_writing) file = $fopen(path, "w");
    else file = $fopen(path, "r");
    if (file == 0) $fatal(1, "cannot open %s", path);
    return file;
  endfunction

  // Not $readmemh, which carries on after a missing or short file.
  function automatic asim_codes read_hex(string path, int count);
    asim_codes codes = new[count];
    longint unsigned code;
    int file = open_file(path);
    for (int i = 0; i < count; i++) begin
      if ($fscanf(file, "%h", code) != 1) $fatal(1, "%s ends after %0d of %0d words", path, i, count);
      codes[i] = code;
    end
    $fclose(file);
    return codes;
  endfunction

  task automatic run_case(string name, int count, int word_count);
    asim_codes operands, words;
    logic [15:0] expected[$], wanted;
    int sent = 0, received = 0, idle = 0;
    int y_file = open_file({dump, "/", name, "/y.hex"}, .for_writing(1));
    if (is_cast) operands = read_hex({set, "/", name, "/x.hex"}, count);
    else begin
      operands = read_hex({set, "/", name, "/acc.hex"}, count);
      words = read_hex({set, "/", name, "/scale.hex"}, word_count);
    end

    while (received < count) begin
      in_valid = sent < count;
      if (in_valid) operand = 32'(operands[sent]);
      if (in_valid && !is_cast) word = words[sent%word_count];
      #1;
      if (in_valid && in_ready) begin
        expected.push_back(predict());
        sent++;
      end
      idle++;
      if (out_valid) begin
        if (expected.size() == 0) $fatal(1, "%s: an output that no input asked for", name);
        wanted = expected.pop_front();
        if (is_cast) $fdisplay(y_file, "%h", cast_y);
        else $fdisplay(y_file, "%h", dequant_y);
        if (y !== wanted) begin
          if (mismatches < SHOWN_MISMATCHES) $display("%s[%0d]: got %h, expected %h", name, received, y, wanted);
          mismatches++;
        end
        compared++;
        received++;
        idle = 0;
      end
      if (idle > PATIENCE) $fatal(1, "%s: no answer to element %0d", name, received);
      clk = 1;
      #1 clk = 0;
    end
    $fclose(y_file);
  endtask

  initial begin
    string cases, name, op;
    int list, count, word_count, is_hybrid, has_relu, saturates;
    if (!$value$plusargs("set=%s", set) || !$value$plusargs("cases=%s", cases) || !$value$plusargs("dump=%s", dump))
      $fatal(1, "give +set=SET +cases=FILE +dump=DUMP");
    chip = asim_builtin_chip(ASIM_ASCEND950);

    #1 clk = 1;
    #1 clk = 0;
    rst_n = 1;

    list = open_file(cases);
    while ($fscanf(list, "%s", name) == 1) begin
      if ($fscanf(list, "%s %d %d %d %d %d", op, count, word_count, is_hybrid, has_relu, saturates) != 6)
        $fatal(1, "%s: the line of %s is incomplete", cases, name);
      is_cast = op == "cast";
      hybrid = is_hybrid != 0;
      relu = has_relu != 0;
      saturate = saturates != 0;
      run_case(name, count, word_count);
    end

    if (compared == 0) $fatal(1, "FAIL: nothing was compared");
    if (mismatches != 0) $fatal(1, "FAIL: %0d of %0d elements differ", mismatches, compared);
    $display("PASS: %0d elements are equal", compared);
    $finish;
  end
endmodule
