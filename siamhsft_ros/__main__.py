from siamhsft_ros.cli import main

raise SystemExit(main())
