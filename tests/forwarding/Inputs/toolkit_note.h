// Records a toolkit's path in an object, as cleavecc's own link does.
#define RECORD_TOOLKIT(path)                                                                       \
    __asm__(".pushsection .note.cleave, \"a\", @note; .balign 4; .long 7, 2f - 1f, 2;"             \
            ".asciz \"cleave\"; .balign 4; 1: .ascii \"" path "\"; 2: .balign 4; .popsection");
