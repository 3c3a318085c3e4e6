// Drives the buses of a core, so that Python is called per transfer.
#include "harness.h"

// A handshake on AXI4-Lite takes a few clocks; one that takes this many has hung.
constexpr int kPatience = 64;

extern "C" {

struct Transfer {
    const uint8_t *frame;
    uint64_t frame_bytes, sent;
    uint8_t *reply;
    uint64_t reply_bytes, received, ended;
};

Core *core_create() {
    auto *core = new Core;
    core_wait(core, 2);
    core->p_aresetn.set(true);
    core->p_s__axi__bready.set(true);
    core->p_s__axi__rready.set(true);
    core->p_s__axi__wstrb.set(15u);
    return core;
}

// Returns BRESP, or -1 after a hang.
int64_t core_write(Core *core, uint32_t address, uint32_t value) {
    core->p_s__axi__awaddr.set(address);
    core->p_s__axi__wdata.set(value);
    bool address_waits = true, data_waits = true;
    int64_t response = -1;
    for (int clock = 0; clock < kPatience && response < 0; clock++) {
        core->p_s__axi__awvalid.set(address_waits);
        core->p_s__axi__wvalid.set(data_waits);
        tick(*core, [&] {
            address_waits &= !peek(core->p_s__axi__awready);
            data_waits &= !peek(core->p_s__axi__wready);
            if (peek(core->p_s__axi__bvalid)) response = peek(core->p_s__axi__bresp);
        });
    }
    return response;
}

// Returns RDATA, or -1 after a hang or an error.
int64_t core_read(Core *core, uint32_t address) {
    core->p_s__axi__araddr.set(address);
    bool address_waits = true, answered = false;
    int64_t value = -1;
    for (int clock = 0; clock < kPatience && !answered; clock++) {
        core->p_s__axi__arvalid.set(address_waits);
        tick(*core, [&] {
            address_waits &= !peek(core->p_s__axi__arready);
            answered = peek(core->p_s__axi__rvalid);
            if (answered && !peek(core->p_s__axi__rresp)) value = peek(core->p_s__axi__rdata);
        });
    }
    return value;
}

// Carries a transfer on for at most `clocks` clocks. Returns whether it is complete.
bool core_stream(Core *core, Transfer *job, uint64_t clocks) {
    auto &data = core->p_s__axis__tdata;
    auto &keep = core->p_s__axis__tkeep;
    auto complete = [&] { return job->sent == job->frame_bytes && (job->ended || !job->reply_bytes); };
    core->p_m__axis__tready.set(job->reply_bytes != 0);
    for (; clocks && !complete(); clocks--) {
        const uint64_t left = job->frame_bytes - job->sent, bytes = std::min<uint64_t>(left, keep.bits);
        data = {};
        std::memcpy(data.data, job->frame + job->sent, bytes);
        keep = keep.bit_or(keep.bit_not()).shr(cxxrtl::value<32>{uint32_t(keep.bits - bytes)});
        core->p_s__axis__tlast.set(bytes == left);
        core->p_s__axis__tvalid.set(left != 0);
        tick(*core, [&] {
            if (peek(core->p_s__axis__tready)) job->sent += bytes;
            if (!job->reply_bytes || !peek(core->p_m__axis__tvalid)) return;
            const uint64_t kept = core->p_m__axis__tkeep.ctpop();
            if (job->received + kept <= job->reply_bytes)
                std::memcpy(job->reply + job->received, core->p_m__axis__tdata.data, kept);
            job->received += kept;
            job->ended = peek(core->p_m__axis__tlast);
        });
    }
    if (complete()) core->p_s__axis__tvalid.set(false);
    return complete();
}

}  // extern "C"
