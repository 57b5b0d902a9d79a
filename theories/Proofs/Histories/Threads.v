(** * Threads, lanes and groups
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Properties.
Local Open Scope Z_scope.

Lemma same_block_iff (t u : thread) :
  same_block t u = true <-> block_x t = block_x u /\ block_y t = block_y u /\ block_z t = block_z u.
Proof. unfold same_block. rewrite !andb_true_iff, !Z.eqb_eq. tauto. Qed.

Lemma same_block_refl (t : thread) : same_block t t = true.
Proof. now apply same_block_iff. Qed.

Lemma same_block_sym (t u : thread) : same_block t u = true -> same_block u t = true.
Proof. rewrite !same_block_iff. lia. Qed.

Lemma same_block_trans (t u v : thread) : same_block t u = true -> same_block u v = true -> same_block t v = true.
Proof. rewrite !same_block_iff. lia. Qed.

Lemma same_thread_spec (t u : thread) : reflect (t = u) (same_thread t u).
Proof.
  apply iff_reflect. unfold same_thread. rewrite !andb_true_iff, same_block_iff, !Z.eqb_eq.
  split; [now intros ->|]. destruct t, u. cbn. intuition congruence.
Qed.

Lemma group_eqb_eq (g h : group) : group_eqb g h = true <-> g = h.
Proof. destruct g, h; cbn [group_eqb]; rewrite ?Z.eqb_eq; split; congruence. Qed.

Lemma meeting_eq_dec (m n : meeting) : {m = n} + {m <> n}.
Proof. repeat decide equality. Qed.

Lemma lane_range (L : launch) (t : thread) : 0 <= lane L t < 32.
Proof. now apply Z.mod_pos_bound. Qed.

Lemma member_iff (L : launch) (g : group) (t u : thread) :
  member L g t u = true <->
  same_block t u = true /\ match g with WholeBlock => True | Lanes mask => warp L t = warp L u /\
    Z.testbit mask (lane L u) = true end.
Proof. unfold member. destruct g; rewrite !andb_true_iff, ?Z.eqb_eq; tauto. Qed.

(** The members of a group agree on who is in it. *)
Lemma member_shared (L : launch) (g : group) (t u v : thread) :
  member L g t u = true -> member L g t v = true -> member L g u v = true.
Proof.
  rewrite !member_iff. intros [block_u in_u] [block_v in_v].
  split; [eauto using same_block_trans, same_block_sym|]. destruct g; intuition congruence.
Qed.

Lemma bit_testbit (mask position : Z) :
  0 <= position -> (mask / 2 ^ position) mod 2 <> 0 <-> Z.testbit mask position = true.
Proof. intros natural. rewrite <- Z.testbit_spec' by exact natural. now destruct Z.testbit. Qed.

Lemma thread_of_rank (L : launch) (t : thread) (r : Z) :
  launched L t -> 0 <= r < input L 1 * (input L 2 * input L 3) ->
  exists u, launched L u /\ same_block t u = true /\ rank L u = r.
Proof.
  intros (in_x & in_y & _ & in_grid) in_block.
  exists (Thread (r mod input L 1) ((r / input L 1) mod input L 2) (r / input L 1 / input L 2)
                 (block_x t) (block_y t) (block_z t)).
  split; [|split; [now apply same_block_iff|]]; unfold launched, rank;
    cbn [thread_x thread_y thread_z block_x block_y block_z].
  - split; [apply Z.mod_pos_bound; lia|]. split; [apply Z.mod_pos_bound; lia|]. split; [split|exact in_grid].
    + repeat apply Z.div_pos; lia.
    + repeat apply Z.div_lt_upper_bound; lia.
  - rewrite (Z.add_comm (_ mod input L 2)), <- Z.div_mod, Z.add_comm, <- Z.div_mod by lia. reflexivity.
Qed.
