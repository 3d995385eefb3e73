# SiamHSFT's recipe as its paper gives it (section 4.1), for a GPU. docs/papers.md lists what the paper leaves open.
output: runs/paper
architecture: {network: siamhsft-alexnet}
optimiser: sgd  # momentum 0.9; the rate rises from 5e-4, then falls from 1e-2 to 1e-4 in log space
learning_rate: 0.01
backbone_learning_rate: 0.01
weight_decay: 0.0001
scenes_per_step: 44  # 220 pairs; divide by the number of processes
steps: 100000
save_every: 2000
workers: 12
sources:
  - {format: coco, path: data/coco}
  - {format: got10k, path: data/GOT-10k}
  - {format: imagenet_vid, path: data/ILSVRC2015}
  - {format: youtube_bb, path: data/youtube_bb}
