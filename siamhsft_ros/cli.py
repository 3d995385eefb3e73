"""The siamhsft command. Each subcommand imports only what it needs."""

import argparse
import logging
import math
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NoReturn

import cv2
from tqdm import tqdm

from siamhsft_ros.core.checkpoint import find_checkpoint
from siamhsft_ros.core.files import is_stream, refuse_overwriting
from siamhsft_ros.core.frame import ASSUMED_FPS
from siamhsft_ros.core.specs import DEFAULT_MODEL
from siamhsft_ros.engines.selection import ENGINES
from siamhsft_ros.evaluation.conditions import CONDITIONS
from siamhsft_ros.evaluation.field import START_EVERY_SECONDS, evaluate_in_the_field
from siamhsft_ros.media.address import is_address, masked, resolve_source
from siamhsft_ros.media.footage import Footage
from siamhsft_ros.media.shots import BEGINNING, SAME_TIME, Start
from siamhsft_ros.tracking.recording import is_our_table, track_shots
from siamhsft_ros.tracking.tracker import Tracker


def _tracker(arguments: argparse.Namespace) -> Tracker:
    cv2.setNumThreads(arguments.threads)
    return Tracker(arguments.model, arguments.device, arguments.threads, arguments.engine)


@contextmanager
def _on_signals(handler: Callable[[int, Any], Any], *numbers: signal.Signals) -> Iterator[None]:
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    earlier = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)


def _track_outputs(arguments: argparse.Namespace, name: str, inputs: list[Path]) -> tuple[Path, Path | None]:
    boxes = arguments.boxes or Path(f"{name}_boxes.csv")
    video = None if arguments.no_video else arguments.output or Path(f"{name}_tracked.mp4")
    if video and os.path.realpath(video) == os.path.realpath(boxes) != os.devnull:
        raise ValueError(f"{boxes} cannot take both the boxes and the video")
    refuse_overwriting(filter(None, (boxes, video)), [*inputs, find_checkpoint(arguments.model)])
    # Nobody asked for a default name, so it replaces only an earlier result.
    if not arguments.boxes and boxes.is_file() and not is_our_table(boxes):
        raise ValueError(f"{boxes} exists, and is not an earlier result; to replace it, name it with --boxes")
    if video and not arguments.output and video.is_file():
        from siamhsft_ros.media.video_writer import is_our_video

        if not is_our_video(video):
            raise ValueError(f"{video} exists, and is not an earlier result; to replace it, name it with --output")
    return boxes, video


def _track(arguments: argparse.Namespace) -> None:
    text, start = resolve_source(arguments.video), Start(arguments.start_frame, arguments.start_time)
    with ExitStack() as stack:
        source: Any
        if is_address(text):
            from siamhsft_ros.media.stream import Stream

            boxes, video = _track_outputs(arguments, time.strftime("stream_%Y%m%d_%H%M%S"), [])
            tracker, length = _tracker(arguments), None
            source = stream = stack.enter_context(Stream(text))
            # A stream has no end of its own, so an interruption finishes the files.
            stack.enter_context(_on_signals(lambda *_: stream.stop(), signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
        else:
            source = Footage(Path(text), arguments.topic, arguments.fps or ASSUMED_FPS)
            boxes, video = _track_outputs(arguments, Path(text).resolve().stem, source.files)
            tracker, length = _tracker(arguments), source.length
        shots = source.shots(start)
        if (first := next(shots, None)) is None:
            raise ValueError("the stream ended before the first frame")
        end = first.time + arguments.duration - SAME_TIME
        wanted = chain([first], takewhile(lambda shot: shot.time < end, shots))
        progress = stack.enter_context(tqdm(wanted, total=length, initial=first.number, unit="frame", disable=None))
        fps = arguments.fps or source.fps or ASSUMED_FPS
        track_shots(tracker, progress, arguments.box or arguments.point, boxes, video, fps)
    _say_written(*filter(None, (boxes, video)))


def _say_written(*outputs: Path) -> None:
    is_piped = any(map(is_stream, outputs))  # then the standard output may be one of them
    print("Wrote", " and ".join(map(str, outputs)), file=sys.stderr if is_piped else sys.stdout)


def _evaluate(arguments: argparse.Namespace) -> None:
    from siamhsft_ros.datasets.sequences import find_sequences
    from siamhsft_ros.evaluation.evaluate import evaluate
    from siamhsft_ros.evaluation.peers import load_peers
    from siamhsft_ros.evaluation.report import format_field_tables, format_tables, write_field_report, write_report

    sequences = find_sequences(arguments.data)
    if arguments.fps:
        sequences = [replace(sequence, fps=arguments.fps) for sequence in sequences]
    if arguments.output and arguments.output.resolve().is_relative_to(arguments.data.resolve()):
        raise ValueError(f"{arguments.output} is inside the data; choose another output")
    peers = load_peers(arguments.peers) if arguments.peers else {}
    trackers = {Path(arguments.model).stem: _tracker(arguments), **peers}
    if arguments.conditions is not None:
        conditions = list(dict.fromkeys(arguments.conditions or CONDITIONS))
        field_scores = evaluate_in_the_field(trackers, sequences, conditions, arguments.start_every)
        print(format_field_tables(field_scores))
        if arguments.output:
            write_field_report(field_scores, arguments.output)
            print(f"\nWrote the tables to {arguments.output}")
        return
    scores = evaluate(trackers, sequences)
    print(format_tables(scores, sequences))
    if arguments.output:
        write_report(scores, sequences, arguments.output)
        print(f"\nWrote boxes, tables, plots and a video of any failures to {arguments.output}")


def _train(arguments: argparse.Namespace) -> None:
    from siamhsft_ros.training.config import read_config

    config = read_config(arguments.config)  # a typo is refused before torch is loaded
    from siamhsft_ros.training.loop import train

    print("Wrote", train(config, arguments.device))


def _fine_tune(arguments: argparse.Namespace) -> None:
    from siamhsft_ros.training.config import fine_tuning
    from siamhsft_ros.training.fine_tuning import fine_tune

    print(fine_tune(fine_tuning(arguments.model, arguments.clips, arguments.output, arguments.steps), arguments.device))


def _export(arguments: argparse.Namespace) -> None:
    checkpoint = find_checkpoint(arguments.model)
    refuse_overwriting([arguments.output], [checkpoint])
    from siamhsft_ros.models.export import export_onnx

    export_onnx(checkpoint, arguments.output)
    _say_written(arguments.output)


def _bench(arguments: argparse.Namespace) -> None:
    from siamhsft_ros.evaluation.benchmark import run_benchmark

    cv2.setNumThreads(arguments.threads)
    print(run_benchmark(arguments.model, arguments.device, arguments.threads, arguments.peers, arguments.clip))


def _positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return number


def _frame_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a frame number, counted from 0")
    return int(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise argparse.ArgumentTypeError(f"{text} is not a time such as 83.5 or 1:23.5")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(" ".join(map(masked, message.split(" "))))  # it repeats arguments that it cannot place


def _parser() -> argparse.ArgumentParser:
    model, device, threads, engine, peers = (_Parser(add_help=False) for _ in range(5))
    model.add_argument("--model", default=DEFAULT_MODEL, help="a shipped model's name, or the path of a checkpoint")
    device.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    threads.add_argument("--threads", type=int, default=1, help="CPU threads")
    engine.add_argument("--engine", default="auto", choices=ENGINES, help="auto takes the fastest")
    peers.add_argument("--peers", type=Path, metavar="FOLDER", help="ONNX files of OpenCV's TrackerVit and TrackerNano")
    parser = _Parser(prog="siamhsft", description="A single-target tracker for drone cameras.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    track = commands.add_parser("track", parents=[model, device, threads, engine], help="follow a target in a video")
    track.add_argument("video", help="a video file, a ROS 2 bag, a folder of pictures, or a stream's address")
    pick = track.add_mutually_exclusive_group(required=True)
    pick.add_argument("--box", type=float, nargs=4, metavar=("X", "Y", "W", "H"), help="around the target at the start")
    pick.add_argument("--point", type=float, nargs=2, metavar=("X", "Y"), help="on the target at the start")
    start = track.add_mutually_exclusive_group()
    start.add_argument("--start-frame", type=_frame_number, default=BEGINNING.frame, metavar="N", help="counted from 0")
    start.add_argument(
        "--start-time", type=_seconds, default=BEGINNING.time, metavar="TIME", help="seconds, M:S, or a bag's stamp"
    )
    track.add_argument("--duration", type=_seconds, default=math.inf, metavar="TIME", help="default: to the end")
    track.add_argument("--topic", help="a bag's image topic, if it has several")
    track.add_argument("--fps", type=_positive, help="the rate of a folder's pictures, and of the annotated video")
    track.add_argument("--boxes", type=Path, metavar="CSV", help="default: NAME_boxes.csv")
    track.add_argument("--output", type=Path, metavar="MP4", help="the annotated video; default: NAME_tracked.mp4")
    track.add_argument("--no-video", action="store_true", help="write only the boxes")
    track.set_defaults(run=_track)

    evaluate = commands.add_parser("eval", parents=[model, device, threads, engine, peers], help="measure accuracy")
    evaluate.add_argument("data", type=Path, help="a benchmark as distributed, or a folder of clips")
    evaluate.add_argument("--output", type=Path, metavar="FOLDER", help="for boxes, tables, plots and failures")
    evaluate.add_argument(
        "--conditions",
        nargs="*",
        choices=list(CONDITIONS),
        metavar="NAME",
        help=f"measure these field conditions in place of whole clips; with no name, all of {', '.join(CONDITIONS)}",
    )
    evaluate.add_argument(
        "--start-every", type=_positive, default=START_EVERY_SECONDS, metavar="SECONDS", help="for --conditions"
    )
    evaluate.add_argument("--fps", type=_positive, help="the clips' frame rate; default: their own, or 30 for pictures")
    evaluate.set_defaults(run=_evaluate)

    train = commands.add_parser("train", parents=[device], help="train, or resume training")
    train.add_argument("config", type=Path, help="a YAML file")
    train.set_defaults(run=_train)

    tune = commands.add_parser("finetune", parents=[model, device], help="adapt a model to your own clips")
    tune.add_argument("clips", type=Path, help="a folder of labelled clips, as eval reads them")
    tune.add_argument("output", type=Path, help="a folder for the model; the same command resumes")
    tune.add_argument("--steps", type=int, default=300, help="default: %(default)s")
    tune.set_defaults(run=_fine_tune)

    export = commands.add_parser("export", parents=[model], help="write the network as ONNX")
    export.add_argument("output", type=Path, help="the .onnx file")
    export.set_defaults(run=_export)

    bench = commands.add_parser("bench", parents=[model, device, threads, peers], help="time engines and peers")
    bench.add_argument("--clip", type=Path, metavar="FOLDER", help="labelled clips; default: a generated scene")
    bench.set_defaults(run=_bench)
    return parser


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # Faults are reported in one line of our own, without the decoders' commentary.
    (getattr(cv2, "setLogLevel", None) or cv2.utils.logging.setLogLevel)(0)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("siamhsft_ros").setLevel(logging.INFO)
    try:
        # By an exception, so that scratch files are removed.
        with _on_signals(lambda number, _: sys.exit(128 + number), signal.SIGTERM, signal.SIGHUP):
            arguments.run(arguments)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"siamhsft: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
