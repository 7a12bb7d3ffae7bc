.kernels[] | .name, (.lines[] | "\(.line): global \(.global_requests) \(.global_sectors)"
  + " shared \(.shared_requests) \(.shared_wavefronts)"
  + " branches \(.branches) \(.divergent_branches) operations \(.single_operations)")
