format: jb-book
root: book/front/welcome
parts:
  - caption: Before you start
    chapters:
      - file: book/front/notation
  - caption: Foundations
    chapters:
      - file: book/foundations/01-first-super-resolution
      - file: book/foundations/02-sampling-and-aliasing
      - file: book/foundations/03-camera-model
  - caption: Frequency methods
    chapters:
      - file: book/frequency/04-removing-aliases
      - file: book/frequency/05-noise-and-recursion
  - caption: Motion
    chapters:
      - file: book/motion/06-global-motion
      - file: book/motion/07-local-motion
  - caption: Spatial methods
    chapters:
      - file: book/spatial/08-fuse-then-deblur
      - file: book/spatial/09-simulate-and-correct
      - file: book/spatial/10-priors
      - file: book/spatial/11-convex-sets
      - file: book/spatial/12-outliers-and-joint-estimation
  - caption: Cramér-Rao analysis
    chapters:
      - file: book/bounds/13-fisher-information
      - file: book/bounds/14-motions-and-frames
      - file: book/bounds/15-blur-and-priors
      - file: book/bounds/16-reaching-the-bound
  - caption: Practice
    chapters:
      - file: book/practice/17-video
      - file: book/practice/18-real-cameras
      - file: book/practice/19-choosing-a-method
      - file: book/practice/20-your-own-frames
  - caption: Reference
    chapters:
      - file: book/reference/command-line
      - file: book/reference/files
      - file: book/reference/automatic
      - file: book/reference/methods
      - file: book/reference/robinson-milanfar
      - file: book/reference/benchmarks
      - file: book/reference/teaching
      - file: book/reference/assignments
      - file: book/reference/grading
      - file: book/reference/api
      - file: book/reference/api-model
      - file: book/reference/api-motion
      - file: book/reference/api-methods
      - file: book/reference/api-bounds
      - file: book/reference/api-video
      - file: book/reference/api-cameras
      - file: book/reference/api-tools
      - file: book/reference/glossary
      - file: book/reference/bibliography
