# The second of the two recipes of the shipped default model. It goes on from train_siamhsft.yaml's weights.
output: runs/siamhsft_field
start_from: runs/siamhsft/model.safetensors
keep_start: 0.5
architecture: {narrow_size: 96}
cache: runs/cache
compile: true
steps: 9000
learning_rate: 1.0e-3
backbone_learning_rate: 4.0e-4
seed: 1
scenes_per_step: 8
sources:
  - {format: coco, path: data/stills/coco, filmed: 7, pasted: 10, backdrop: 40}
  - {format: coco, path: data/stills/voc2012_part, filmed: 1.5, backdrop: 8}
  - {format: coco, path: data/stills/ecssd, filmed: 0.5, pasted: 6, backdrop: 6}
  - {format: coco, path: data/stills/sysu_shape, filmed: 0.5, pasted: 12, backdrop: 6}
  - {format: coco, path: data/stills/caltech101_part, filmed: 0, pasted: 3}
  - {format: coco, path: data/stills/ccp_people, filmed: 0, pasted: 15}
  - {format: coco, path: data/stills/hit_uav_thermal, filmed: 2.5, backdrop: 4, overhead: true}
  - {format: coco, path: data/stills/cats_drone_vehicles, filmed: 1.5, pasted: 3, backdrop: 9, overhead: true}
  - {format: coco, path: data/stills/aerial_cars, filmed: 3, pasted: 5, backdrop: 20, overhead: true}
  - {format: davis, path: data/DAVIS, filmed: 9, pasted: 12, backdrop: 12}
  - {format: mot, path: data/MOT15, filmed: 3}
  - {format: clips, path: data/JHMDB, filmed: 5}
