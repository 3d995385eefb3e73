# The recipe of the shipped picker. Paths are relative to the working directory.
output: runs/picker
start_from: runs/siamhsft_field/model.safetensors
architecture: {network: picker}
cache: runs/cache
compile: true
steps: 5000
learning_rate: 2.0e-3
backbone_learning_rate: 6.0e-4
scenes_per_step: 10
sources:
  - {format: coco, path: data/visdrone, filmed: 22, backdrop: 25, least_side: 17}
  - {format: coco, path: data/stills/coco, filmed: 16, pasted: 6, backdrop: 25, least_side: 26}
  - {format: coco, path: data/stills/voc2012_part, filmed: 5, backdrop: 6, least_side: 22}
  - {format: coco, path: data/stills/ecssd, filmed: 1.5, pasted: 3, backdrop: 6}
  - {format: coco, path: data/stills/sysu_shape, filmed: 1.5, pasted: 6, backdrop: 6}
  - {format: coco, path: data/stills/caltech101_part, filmed: 0, pasted: 1.5}
  - {format: coco, path: data/stills/ccp_people, filmed: 1, pasted: 8}
  - {format: coco, path: data/hit_uav, filmed: 4, backdrop: 4, overhead: true}
  - {format: coco, path: data/stills/cats_drone_vehicles, filmed: 1, backdrop: 4, overhead: true}
  - {format: coco, path: data/stills/aerial_cars, filmed: 2, pasted: 1, backdrop: 10, overhead: true}
  - {format: coco, path: data/aerial_maritime, filmed: 1.5, backdrop: 8, overhead: true}
  - {format: davis, path: data/DAVIS, filmed: 4, pasted: 6, backdrop: 12}
  - {format: mot, path: data/MOT15, filmed: 1.5}
  - {format: mot, path: data/MOT_more, filmed: 3}
