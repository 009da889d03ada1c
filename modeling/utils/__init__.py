"""What every job needs: backbones, the cache, linear algebra, outputs, pages, processes and devices."""
