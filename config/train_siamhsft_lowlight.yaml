# The recipe of the shipped siamhsft-lowlight. It goes on from train_siamhsft_field.yaml's weights.
output: runs/siamhsft_lowlight
start_from: runs/siamhsft_field/model.safetensors
architecture: {refinement_blocks: 3}
cache: runs/cache
compile: true
workers: 1
steps: 7000
learning_rate: 9.0e-4
backbone_learning_rate: 3.0e-4
seed: 2
scenes_per_step: 12
sources:
  - {format: coco, path: data/stills/coco, filmed: 3, pasted: 6, backdrop: 28, least_side: 20}
  - {format: coco, path: data/stills/voc2012_part, filmed: 0.7, backdrop: 8, least_side: 20}
  - {format: coco, path: data/stills/ecssd, filmed: 0, pasted: 3.5, backdrop: 6}
  - {format: coco, path: data/stills/sysu_shape, filmed: 0, pasted: 6, backdrop: 6}
  - {format: coco, path: data/stills/caltech101_part, filmed: 0, pasted: 2}
  - {format: coco, path: data/stills/ccp_people, filmed: 0, pasted: 7}
  - {format: coco, path: data/stills/cats_drone_vehicles, filmed: 0.7, pasted: 1, backdrop: 5, overhead: true}
  - {format: coco, path: data/stills/aerial_cars, filmed: 0.8, pasted: 2, backdrop: 12, overhead: true}
  - {format: coco, path: data/visdrone, filmed: 3.5, backdrop: 30, least_side: 16}
  - {format: coco, path: data/hit_uav, filmed: 2, backdrop: 4, overhead: true}
  - {format: coco, path: data/aerial_maritime, filmed: 0.7, backdrop: 7, overhead: true}
  - {format: davis, path: data/DAVIS, filmed: 9, pasted: 12, backdrop: 12}
  - {format: mot, path: data/MOT15, filmed: 2.5}
  - {format: mot, path: data/MOT_more, filmed: 5}
  - {format: clips, path: data/JHMDB, filmed: 5}
  # Cut out of the sets above, by masks that a model drew.
  - {format: coco, path: data/cutouts/everyday, filmed: 0, pasted: 7}
  - {format: coco, path: data/cutouts/drone_people, filmed: 0, pasted: 7}
  - {format: coco, path: data/cutouts/drone_vehicles, filmed: 0, pasted: 11, overhead: true}
  - {format: davis, path: data/cutouts/walkers, filmed: 0, pasted: 6}
