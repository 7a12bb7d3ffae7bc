#!/usr/bin/env bash
# Answers as Nsight Compute would for one store by one warp, but with SECTORS sectors.
for metric in ${5//,/ }; do
    case $metric in
    *requests*global_op_st*) value=1 ;;
    *sectors*global_op_st*) value=$SECTORS ;;
    *) value=0 ;;
    esac
    echo "\"0\",\"_Z1kPi\",\"$metric\",\"\",\"$value\""
done
