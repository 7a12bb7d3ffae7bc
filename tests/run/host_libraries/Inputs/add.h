// PTX that a person wrote: adds `amount` and the variable `bias` to each element.
#pragma once

const char add_ptx[] = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .global .u32 bias = 100;
.visible .entry add(.param .u64 values, .param .u32 amount) {
    .reg .u64 %address, %offset;
    .reg .u32 %value, %other;
    ld.param.u64 %address, [values];
    mov.u32 %value, %tid.x;
    mul.wide.u32 %offset, %value, 4;
    add.u64 %address, %address, %offset;
    ld.u32 %value, [%address];
    ld.param.u32 %other, [amount];
    add.u32 %value, %value, %other;
    ld.global.u32 %other, [bias];
    add.u32 %value, %value, %other;
    st.u32 [%address], %value;
    ret;
}
.visible .entry nothing() { ret; }
)";
