// PicoRV32 with its fast multiplier, divider and barrel shifter, on the look-ahead memory interface.
module bench (input clk, input running);
    logic reads, writes, crashed;
    logic [3:0] strobes;
    logic [31:0] address, written, read;

    always @(posedge clk) if (running && crashed) $fatal(1, "the core trapped");

    memory memory (.*, .fetch(0), .fetch_address(0), .fetched(), .access(reads | writes), .strobes(writes ? strobes : 4'b0));

    picorv32 #(
        .COMPRESSED_ISA(1), .BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1), .PROGADDR_RESET(32'h0800_0080)
    ) core (
        .clk(clk), .resetn(running), .trap(crashed), .mem_ready(1), .mem_rdata(read),
        .mem_la_read(reads), .mem_la_write(writes), .mem_la_addr(address), .mem_la_wdata(written), .mem_la_wstrb(strobes)
    );
endmodule
