(** * Launches and their threads
    Trusted: a verdict covers the launches that [allowed] accepts, and the threads that are [launched]. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Syntax.
Import ListNotations.
Local Open Scope Z_scope.

(** Inputs 1 to 7 are the shape of the launch. *)
Definition block_dim_x : term := Input 1.
Definition block_dim_y : term := Input 2.
Definition block_dim_z : term := Input 3.
Definition grid_dim_x : term := Input 4.
Definition grid_dim_y : term := Input 5.
Definition grid_dim_z : term := Input 6.
Definition dynamic_shared : term := Input 7.
Definition block_size : term := Mul block_dim_x (Mul block_dim_y block_dim_z).

Definition hardware_limits : list clause :=
  let limit size most := Holds (And (AtMost one size) (AtMost size (Const most))) in
  [ limit block_dim_x 1024; limit block_dim_y 1024; limit block_dim_z 64;
    limit grid_dim_x 2147483647; limit grid_dim_y 65535; limit grid_dim_z 65535;
    Holds (AtMost block_size (Const 1024));
    Holds (And (AtMost zero dynamic_shared) (AtMost dynamic_shared (Const 4294967295))) ].

Definition assign (vars : valuation) (x : positive) (n : Z) : valuation :=
  fun y => if Pos.eqb y x then n else vars y.

Fixpoint satisfies (L : launch) (vars : valuation) (c : clause) : Prop :=
  match c with
  | Holds condition => holds L vars condition
  | ForAll x low limit body =>
      forall n, eval L vars low <= n < eval L vars limit -> satisfies L (assign vars x n) body
  end.

Definition clauses (c : contract) : list clause := hardware_limits ++ requires c.

Definition allowed (c : contract) (L : launch) : Prop := Forall (satisfies L (fun _ => 0)) (clauses c).

(** A contract that is not satisfiable makes every property true, so cuq proves this as well. *)
Definition satisfiable (c : contract) : Prop := exists L, allowed c L.

(** A thread's index in its block, and that block's index in the grid. *)
Record thread : Set := Thread { thread_x : Z; thread_y : Z; thread_z : Z; block_x : Z; block_y : Z; block_z : Z }.

Definition launched (L : launch) (t : thread) : Prop :=
  0 <= thread_x t < input L 1 /\ 0 <= thread_y t < input L 2 /\ 0 <= thread_z t < input L 3 /\
  0 <= block_x t < input L 4 /\ 0 <= block_y t < input L 5 /\ 0 <= block_z t < input L 6.

Definition same_block (t u : thread) : bool :=
  (block_x t =? block_x u) && (block_y t =? block_y u) && (block_z t =? block_z u).

Definition same_thread (t u : thread) : bool :=
  (thread_x t =? thread_x u) && (thread_y t =? thread_y u) && (thread_z t =? thread_z u) && same_block t u.

(** A warp is 32 threads of consecutive rank. *)
Definition rank (L : launch) (t : thread) : Z := thread_x t + input L 1 * (thread_y t + input L 2 * thread_z t).
Definition warp (L : launch) (t : thread) : Z := rank L t / 32.
Definition lane (L : launch) (t : thread) : Z := rank L t mod 32.

(** The same three, over a thread's first locals. *)
Definition own_rank : term := Add (Var 1) (Mul block_dim_x (Add (Var 2) (Mul block_dim_y (Var 3)))).
Definition own_warp : term := Div own_rank (Const 32).
Definition own_lane : term := Mod own_rank (Const 32).
