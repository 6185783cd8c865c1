// Runs functions of the package that take an asim_profile, for test_dpi_profile.py. +refuse=NAME makes a bad call.
module dpi_profile_tb;
  import ascend_sim_pkg::*;

  localparam longint unsigned ONE = 64'h3F800000;
  asim_profile a950, a910b, changed;
  asim_mmad_config halves, floats, hf32, bytes;
  asim_conv3d_config conv;
  asim_codes a, b, bias, words;
  asim_codes ones = '{64'h3C00};
  string refuse;

  function automatic void show(string name, asim_codes codes);
    $write("%s", name);
    for (int i = 0; i < codes.size(); i++) $write(" %0h", codes[i]);
    $display;
  endfunction

  initial begin
    a950 = asim_builtin_profile(ASIM_ASCEND950);
    a910b = asim_builtin_profile(ASIM_ASCEND910B);
    halves = '{a_dtype: ASIM_FLOAT16, b_dtype: ASIM_FLOAT16, hf32: 0, full_bias: 0};
    floats = '{a_dtype: ASIM_FLOAT32, b_dtype: ASIM_FLOAT32, hf32: 0, full_bias: 0};
    hf32 = '{a_dtype: ASIM_FLOAT32, b_dtype: ASIM_FLOAT32, hf32: ASIM_ROUND, full_bias: 0};
    bytes = '{a_dtype: ASIM_INT8, b_dtype: ASIM_INT8, hf32: 0, full_bias: 1};
    conv = '{
        operand: ASIM_FLOAT8_E4M3FN, batch: 1, in_channels: 2, out_channels: 1, groups: 1, input_size: '{1, 1, 1},
        kernel_size: '{1, 1, 1}, strides: '{1, 1, 1}, dilations: '{1, 1, 1}, pads: '0, offset_x: 0};
    changed = asim_profile_with_reading(a950, "window_c", "whole");

    a = '{64'h6C00, 64'h6C00};
    b = '{64'h6C00, 64'hEC00};
    $display("window_c %h %h", asim_dot_with(a950, halves, a, b, 32'h3F840000),
             asim_dot_with(changed, halves, a, b, 32'h3F840000));
    // 2^24 - 2^24 hides the end of the bias from some designs. 1 * 1 + 0 is 1 under all.
    $display("dot_settled %0d %0d",
             asim_dot_settled(a950, halves, ASIM_DESIGN_ASSUMED, 0, a, b, ASIM_NONE, ASIM_NONE, 32'h3F840000),
             asim_dot_settled(a950, halves, ASIM_DESIGN_ASSUMED, 0, ones, ones, ASIM_NONE, ASIM_NONE, 0));
    a = '{64'h3F80FFFF};
    $display("float32 %h %h", asim_dot_with(a950, floats, a, a, 32'hBF820000),
             asim_dot_with(a910b, floats, a, a, 32'hBF820000));
    a = '{64'h3F801000};
    b = '{ONE};
    show("hf32", asim_mmad_with(a950, hf32, 1, 1, 1, a, b, ASIM_NONE));
    a = '{1, 2};
    b = '{3, 4};
    bias = '{64'h10, 64'h20, 64'h30, 64'h40};
    show("full_bias", asim_mmad_with(a950, bytes, 2, 1, 2, a, b, bias));

    // 256 * 256 - 256 * 256, added to 1 + 2^-10
    a = '{64'h78, 64'h78};
    b = '{64'h78, 64'hF8};
    bias = '{64'h3F802000};
    words = '{ONE};
    changed.chip.accumulators.float8.join_ = ASIM_JOIN_WINDOWED;
    show("conv_whole", asim_conv3d_accumulate_with(changed, conv, a, b, bias));
    show("quant_whole", asim_quant_conv3d_with(changed, conv, ASIM_FLOAT16, a, b, words, bias));
    changed.later.window_c = ASIM_WINDOW_C_CUT;
    show("conv_cut", asim_conv3d_accumulate_with(changed, conv, a, b, bias));
    show("quant_cut", asim_quant_conv3d_with(changed, conv, ASIM_FLOAT16, a, b, words, bias));

    a = '{127, 70000};
    show("deq", asim_cast_deq(a950, 0, 32'h3C00, a));
    changed = asim_profile_with_reading(a910b, "deq_scale_product", "float16_first");
    $display("deq_one %0h %0h", asim_cast_deq_one(a910b, 0, 32'h4200, 2049),
             asim_cast_deq_one(changed, 0, 32'h4200, 2049));

    if ($value$plusargs("refuse=%s", refuse)) begin
      changed = '0;
      case (refuse)
        "short_bias": show("", asim_mmad_with(a950, bytes, 2, 1, 2, a, b, b));
        "unassigned": show("", asim_cast_deq(changed, 0, 32'h3C00, a));
        "infinite_scale": show("", asim_cast_deq(a950, 0, 32'h7C00, a));
        "reading": changed = asim_profile_with_reading(a950, "float32_split", "24");
        default: changed.chip = asim_with_reading(a950.chip, "window_c", "whole");
      endcase
    end
    $finish;
  end
endmodule
