# A stand-in for Colab: its versions of the packages that the course touches, and nothing that Colab lacks.
# Python, torch, numpy, librosa, matplotlib, plotly, ipywidgets and IPython are those of August 2026. The others are from
# February 2026's list in the googlecolab/backend-info repository, but for numba, whose 0.60 predates Python 3.13.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch >=2.10,<2.12 cpu*  # 2.11 if the channel has it; Colab had 2.10 before that
  - numpy=2.1.3
  - pip
  - pip:
      - accelerate==1.12.0
      - charset-normalizer==3.4.4
      - einops==0.8.2
      - filelock==3.24.3
      - ipykernel==6.17.1
      - ipython==7.34.0
      - ipywidgets==7.7.1
      - jupyter_client==7.4.9
      - librosa==0.11.0
      - matplotlib==3.10.0
      - ml_dtypes==0.5.4
      - nbclient==0.10.4
      - nbformat==5.10.4
      - notebook==6.5.7
      - numba==0.61.2
      - numpy==2.1.3
      - packaging==26.0
      - pillow==11.3.0
      - pip==24.1.2
      - plotly==5.24.1
      - pooch==1.9.0
      - protobuf==5.29.6
      - pyopengl==3.1.10
      - pytest==8.4.2
      - pyzmq==26.2.1
      - requests==2.32.4
      - safetensors==0.7.0
      - scikit-learn==1.6.1
      - scipy==1.16.3
      - setuptools==75.2.0
      - soundfile==0.13.1
      - tornado==6.5.1
      - tqdm==4.67.3
      - traitlets==5.7.1
      - typer==0.24.1
      - widgetsnbextension==3.6.10
      - nbval  # not Colab's: it runs the notebooks
