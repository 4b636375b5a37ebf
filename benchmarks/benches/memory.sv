// A megabyte each of flash and RAM, which answer in the next cycle. A write to the port prints the cycles since the last.
module memory (
    input clk,
    input fetch, input [31:0] fetch_address, output logic [31:0] fetched,
    input access, input [31:0] address, input [3:0] strobes, input [31:0] written, output logic [31:0] read
);
    localparam PORT = 32'h4000_0000;
    logic [31:0] words[1 << 19];
    longint cycles = 0;
    int phases, reports = 0;
    string image;

    function automatic [18:0] place(input [31:0] at);
        return {at[29], at[19:2]};
    endfunction

    initial if ($value$plusargs("image=%s", image) && $value$plusargs("phases=%d", phases)) $readmemh(image, words);

    always @(posedge clk) begin
        cycles <= cycles + 1;
        if (fetch) fetched <= words[place(fetch_address)];
        if (access && address == PORT) begin
            if (reports > 0) $display("phase %0d %0d", cycles, written);
            if (reports == phases) $finish;
            reports <= reports + 1;
            cycles <= 1;
        end else if (access) begin
            read <= words[place(address)];
            for (int i = 0; i < 4; i++) if (strobes[i]) words[place(address)][8*i+:8] <= written[8*i+:8];
        end
    end
endmodule
