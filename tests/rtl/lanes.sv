// Loads +in, four float16 to a word, and prints the lanes of each word. Dumps the negated elements with $writememh.
module lanes;
  localparam int WORDS = 20;
  logic [63:0] x[0:WORDS-1], y[0:WORDS-1];
  logic [3:0][15:0] lane;
  string in_file, out_file;
  int written;

  initial begin
    if (!$value$plusargs("in=%s", in_file) || !$value$plusargs("out=%s", out_file)) $fatal(1, "no files");
    if (!$value$plusargs("written=%d", written)) written = WORDS;
    $readmemh(in_file, x);
    for (int word = 0; word < written; word++) begin
      lane = x[word];
      $display("lanes %h %h %h %h", lane[0], lane[1], lane[2], lane[3]);
      y[word] = lane ^ {4{16'h8000}};
    end
    $writememh(out_file, y);
    #1 $finish;
  end
endmodule
