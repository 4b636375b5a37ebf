// Resets the bench, and clocks it until it finishes.
#include "Vbench.h"

int main(int argc, char **argv)
{
    Verilated::commandArgs(argc, argv);
    Vbench bench;
    for (long edge = 0; !Verilated::gotFinish(); edge++) {
        bench.clk = edge & 1;
        bench.running = edge >= 8;
        bench.eval();
    }
}
